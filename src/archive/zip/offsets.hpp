#pragma once

#include <cstdint>
#include <vector>

#include "archive/region.hpp"

// Where a zip's entries lie, which libzip knows but does not tell. Damage is a DataError.
namespace lumi_pack::archive {

struct ZipPlace {
  std::uint64_t header_offset;
  std::uint32_t crc;
};

/// One for each entry, in the order of the central directory.
[[nodiscard]] std::vector<ZipPlace> zip_places(const Region& zip);

/// Where the data begins of the entry whose local header is at `header_offset`.
[[nodiscard]] std::uint64_t zip_data_offset(const Region& zip, std::uint64_t header_offset,
                                            std::string_view name);

}  // namespace lumi_pack::archive
