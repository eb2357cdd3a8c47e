#pragma once

#include <cstdint>

// Numbers from PKWARE's APPNOTE.TXT.
namespace lumi_pack::archive::zip_records {

constexpr std::uint32_t local_header = 0x04034b50;
constexpr std::uint32_t central_header = 0x02014b50;
constexpr std::uint32_t end = 0x06054b50;
constexpr std::uint32_t end64 = 0x06064b50;
constexpr std::uint32_t end64_locator = 0x07064b50;

constexpr std::uint16_t zip64_field = 1;
/// A field with this value is to be found in a zip64 record.
constexpr std::uint64_t see_zip64 = 0xffffffff;

}  // namespace lumi_pack::archive::zip_records
