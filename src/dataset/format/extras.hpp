#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "dataset/format/file_table.hpp"
#include "io/bytes/checksum.hpp"
#include "layout/common/values.hpp"

// A sample's fields, objects and mask, between a catalog and the named columns of a file table.
namespace lumi_pack::dataset {

/// All that lies beside one picture. With the picture, it is read at once.
constexpr std::uint64_t max_companion_bytes = 1 << 30;

/// Where a file lies that is stored after a picture.
struct Beside {
  std::uint32_t offset = 0;  ///< From the start of the picture's content.
  std::uint32_t size = 0;
  std::uint64_t checksum = 0;
};

/// Nothing if the row has no such file. Throws DataError, with the bare cause, if it is not within its run.
[[nodiscard]] std::optional<Beside> find_beside(const FileTable& table, std::size_t row,
                                                std::string_view column);

/// Gives the table's last row the extras of `sample`, with `objects` for its own. `place` says where the
/// companion with a given entry lies.
void set_extras(FileTable& table, const layout::Sample& sample, std::string_view objects,
                const Schema& schema, const std::function<Beside(std::uint32_t)>& place);

/// The reverse, or null if the row has none. `entry_at` gives the entry of the file at a place.
[[nodiscard]] std::shared_ptr<layout::Extras> get_extras(
    const FileTable& table, std::size_t row, const Schema& schema,
    const std::function<std::uint32_t(const Beside&)>& entry_at);

/// Adds what the row's extras hold, but not where they lie. Adds nothing for a row without any.
void hash_extras(const FileTable& table, std::size_t row, const Schema& schema, io::Hasher& hasher);

}  // namespace lumi_pack::dataset
