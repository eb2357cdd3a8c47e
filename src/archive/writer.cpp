#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "archive/writers.hpp"
#include "io/messages/text.hpp"

namespace lumi_pack::archive {
namespace {

struct Row {
  Format format;
  std::array<std::string_view, 2> other_extensions;
};

constexpr std::array formats{
    Row{{"zip", ".zip", make_zip_writer}, {}},
    Row{{"hdf5", ".h5", make_hdf5_writer}, {".hdf5"}},
    Row{{"squashfs", ".sqfs", make_squashfs_writer}, {".sqsh", ".squashfs"}},
};

}  // namespace

const Format& format_named(std::string_view name) {
  std::vector<std::string> names;
  for (const Row& row : formats) {
    if (row.format.name == name) return row.format;
    names.emplace_back(row.format.name);
  }
  throw UsageError(io::unknown_choice("format", name, names));
}

const Format* format_of(const std::filesystem::path& path) {
  const std::string extension = io::lower(path.extension().string());
  if (extension.empty()) return nullptr;
  for (const auto& [format, others] : formats) {
    if (extension == format.extension || std::ranges::count(others, extension) != 0) return &format;
  }
  return nullptr;
}

void pour(const Member& member, const io::Sink& sink) {
  std::uint64_t size = 0;
  member.content([&](io::ByteSpan piece) {
    size += piece.size();
    sink(piece);
  });
  if (size != member.size) {
    throw DataError(fmt::format("{}: has {} bytes and not the expected {}", member.name, size, member.size));
  }
}

std::uint64_t append_run(io::OutputFile& out, const Member& member) {
  out.append(member.prefix);
  const std::uint64_t offset = out.size();
  pour(member, [&](io::ByteSpan piece) { out.append(piece); });
  return offset;
}

}  // namespace lumi_pack::archive
