#include "archive/zip/offsets.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "archive/zip/records.hpp"

namespace lumi_pack::archive {
namespace {

using std::uint16_t, std::uint32_t, std::uint64_t;
using zip_records::see_zip64;

constexpr std::size_t local_bytes = 30;
constexpr std::size_t central_bytes = 46;
constexpr std::size_t end_bytes = 22;
constexpr std::size_t end64_bytes = 56;
constexpr std::size_t locator_bytes = 20;
constexpr std::size_t max_comment_bytes = 0xffff;

template <class T>
T field(io::ByteSpan record, std::size_t offset) {
  return io::ByteReader(record.subspan(offset)).get<T>();
}

struct Directory {
  uint64_t offset;
  uint64_t size;
};

// What the end record at `position` points to, unless those bytes only look like one.
std::optional<Directory> directory_of(const Region& zip, uint64_t position, io::ByteSpan record) {
  Directory directory{field<uint32_t>(record, 16), field<uint32_t>(record, 12)};
  if (position >= locator_bytes + end64_bytes) {
    const io::Bytes locator = zip.read(position - locator_bytes, locator_bytes);
    if (field<uint32_t>(locator, 0) == zip_records::end64_locator) {
      if (field<uint64_t>(locator, 8) > position - locator_bytes - end64_bytes) return std::nullopt;
      position = field<uint64_t>(locator, 8);
      const io::Bytes wide = zip.read(position, end64_bytes);
      if (field<uint32_t>(wide, 0) != zip_records::end64) return std::nullopt;
      directory = {field<uint64_t>(wide, 48), field<uint64_t>(wide, 40)};
    }
  }
  // The end record of a zip that is stored inside this one fails here, as its offsets count from elsewhere.
  if (directory.offset > position || directory.size != position - directory.offset) return std::nullopt;
  return directory;
}

Directory find_directory(const Region& zip) {
  const uint64_t start = zip.size() - std::min<uint64_t>(zip.size(), end_bytes + max_comment_bytes);
  const io::Bytes tail = zip.read(start, zip.size() - start);
  for (std::size_t length = end_bytes; length <= tail.size(); ++length) {
    const io::ByteSpan record = io::ByteSpan(tail).last(length);
    if (field<uint32_t>(record, 0) != zip_records::end) continue;
    if (const auto directory = directory_of(zip, zip.size() - length, record)) return *directory;
  }
  zip.fail("has no zip directory at its end: it is cut short, damaged, or one part of a split zip");
}

// The zip64 field has the two sizes and the offset, but only those that did not fit the header.
std::optional<uint64_t> wide_offset(io::ByteSpan header, io::ByteSpan extra) {
  const std::size_t skip =
      (field<uint32_t>(header, 20) == see_zip64 ? 8 : 0) + (field<uint32_t>(header, 24) == see_zip64 ? 8 : 0);
  for (io::ByteReader fields(extra); fields.remaining() >= 4;) {
    const auto id = fields.get<uint16_t>();
    const std::size_t length = fields.get<uint16_t>();
    const io::ByteSpan content = fields.get_bytes(std::min(length, fields.remaining()));
    if (id == zip_records::zip64_field && content.size() >= skip + 8) return field<uint64_t>(content, skip);
  }
  return std::nullopt;
}

}  // namespace

// The directory's size ends the loop. Its count does not, because some writers let that wrap at 65,536.
std::vector<ZipPlace> zip_places(const Region& zip) {
  const Directory directory = find_directory(zip);
  constexpr std::size_t longest_record = central_bytes + 3 * 0xffff;
  constexpr uint64_t window_bytes = 4 << 20;
  const auto require = [&](bool holds) {
    if (!holds) zip.fail("has a damaged zip directory");
  };
  std::vector<ZipPlace> places;
  io::Bytes window;
  io::ByteSpan rest;
  for (uint64_t done = 0; done < directory.size;) {
    if (rest.size() < std::min<uint64_t>(longest_record, directory.size - done)) {
      window = zip.read(directory.offset + done, std::min(window_bytes, directory.size - done));
      rest = window;
    }
    require(rest.size() >= central_bytes && field<uint32_t>(rest, 0) == zip_records::central_header);
    const std::size_t extra_start = central_bytes + field<uint16_t>(rest, 28);
    const std::size_t extra_bytes = field<uint16_t>(rest, 30);
    const std::size_t length = extra_start + extra_bytes + field<uint16_t>(rest, 32);
    require(length <= rest.size());
    uint64_t offset = field<uint32_t>(rest, 42);
    if (offset == see_zip64)
      offset = wide_offset(rest, rest.subspan(extra_start, extra_bytes)).value_or(offset);
    require(offset < directory.offset);
    places.push_back({offset, field<uint32_t>(rest, 16)});
    rest = rest.subspan(length);
    done += length;
  }
  return places;
}

std::uint64_t zip_data_offset(const Region& zip, std::uint64_t header_offset, std::string_view name) {
  std::array<std::uint8_t, local_bytes> header{};
  zip.read(header_offset, header);
  if (field<uint32_t>(header, 0) != zip_records::local_header) zip.fail(name, "has a damaged header");
  return header_offset + local_bytes + field<uint16_t>(header, 26) + field<uint16_t>(header, 28);
}

}  // namespace lumi_pack::archive
