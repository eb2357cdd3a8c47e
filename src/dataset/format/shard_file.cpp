#include "dataset/format/shard_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "io/bytes/checksum.hpp"
#include "io/messages/naming.hpp"

namespace lumi_pack::dataset {
namespace {

// At both ends of the footer, so that one damaged byte cannot make a shard pass for somebody's own archive.
constexpr std::string_view footer_start = "lumi-pack ";
constexpr std::string_view footer_end = " lumi-pack\n";

std::string last_bytes(const io::File& file) {
  if (file.size() < Footer::bytes) return {};
  return std::string(io::as_text(file.read(file.size() - Footer::bytes, Footer::bytes)));
}

Footer parse_footer(std::string_view text) {
  if (!text.starts_with(footer_start)) throw DataError("is cut short, damaged at its end, or no shard");
  const char* next = text.data() + footer_start.size();
  const auto field = [&](std::size_t digits) {
    std::uint64_t value = 0;
    std::from_chars(next, next + digits, value, 16);
    next += digits + 1;
    return value;
  };
  const int version = field(4);
  if (version > newest_format_version) require_known_version(version);
  const Footer footer{{"its description", field(16), field(16), field(16)}, field(16), version};
  if (version == 0 || footer.text() != text) throw DataError("has a damaged footer");
  return footer;
}

ShardContents contents_of(const io::File& file, const Footer& footer, Description description,
                          const Header& header) {
  const io::Bytes bytes = read_part(file, description.files);
  ShardTable table = io::naming(file.name(), [&] { return ShardTable::decode(bytes, header); });
  return {{std::filesystem::path(file.name()).filename(), file.size(), footer.digest},
          std::move(description),
          std::move(table)};
}

}  // namespace

std::string Footer::text() const {
  return fmt::format("{}{:04x} {:016x} {:016x} {:016x} {:016x}{}", footer_start, version, description.offset,
                     description.bytes, description.checksum, digest, footer_end);
}

bool has_footer(const io::File& file) {
  const std::string text = last_bytes(file);
  return text.find(footer_start) != text.npos || text.ends_with(footer_end);
}

Footer read_footer(const io::File& file) {
  const std::string text = last_bytes(file);
  return io::naming(file.name(), [&] { return parse_footer(text); });
}

io::Bytes read_part(const io::File& file, const Part& part) {
  io::Bytes bytes = file.read(part.offset, part.bytes);
  if (io::checksum(bytes) == part.checksum) return bytes;
  const bool whole_file = part.offset == 0;
  throw DataError(fmt::format("{}: {}fails its checksum", file.name(), whole_file ? "" : part.name + " "));
}

io::Bytes ShardTable::encode() const {
  ColumnWriter out;
  files.write(out);
  out(splits);
  out(places);
  files.named.write(out);
  return out.take();
}

ShardTable ShardTable::decode(io::ByteSpan bytes, const Header& header) {
  ColumnReader in(bytes);
  ShardTable table{FileTable::read(in, header.shard_count)};
  in(table.splits);
  in(table.places);
  table.files.named.read(in);
  const auto known = [&](std::int32_t split) {
    return split >= no_split && split < std::ssize(header.splits);
  };
  if (table.splits.size() != table.files.size() || table.places.size() != table.files.size() ||
      !std::ranges::all_of(table.splits, known)) {
    throw DataError("has a field that is out of range");
  }
  return table;
}

Description read_description(const io::File& file, const Footer& footer) {
  const io::Bytes json = read_part(file, footer.description);
  return io::naming(file.name(), [&] {
    Description description = parse_description(io::as_text(json));
    if (description.header.version != footer.version) throw DataError("has a damaged footer");
    return description;
  });
}

Description read_description_without_header(const io::File& file, const Footer& footer) {
  const io::Bytes json = read_part(file, footer.description);
  return io::naming(file.name(), [&] { return parse_description_without_header(io::as_text(json)); });
}

ShardContents read_contents(const io::File& file) {
  const Footer footer = read_footer(file);
  const Description description = read_description(file, footer);
  return contents_of(file, footer, description, description.header);
}

ShardContents read_contents(const io::File& file, const Header& known) {
  const Footer footer = read_footer(file);
  return contents_of(file, footer, read_description_without_header(file, footer), known);
}

io::Bytes seal_prefix(io::Bytes seek_table, std::uint64_t content_checksum) {
  if (seek_table.empty()) return {};
  io::ByteWriter out;
  const std::uint64_t checksum = io::checksum(seek_table, content_checksum);
  out.bytes() = std::move(seek_table);
  out.put<std::uint64_t>(checksum);
  return std::move(out.bytes());
}

std::optional<io::ByteSpan> open_prefix(io::ByteSpan prefix, std::uint64_t content_checksum) {
  if (prefix.empty()) return prefix;
  if (prefix.size() < sizeof content_checksum) return std::nullopt;
  io::ByteReader in(prefix);
  const io::ByteSpan table = in.get_bytes(prefix.size() - sizeof content_checksum);
  if (in.get<std::uint64_t>() != io::checksum(table, content_checksum)) return std::nullopt;
  return table;
}

}  // namespace lumi_pack::dataset
