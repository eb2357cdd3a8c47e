#include "pack/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "archive/writer.hpp"
#include "io/local/paths.hpp"
#include "io/messages/text.hpp"

namespace lumi_pack {
namespace {

constexpr std::uint64_t min_shard_bytes = 1024;
constexpr int min_tile_side = 8;
constexpr int max_tile_side = 8192;
constexpr int max_threads = 4096;

void require(bool condition, std::string_view message) {
  if (!condition) throw UsageError(message);
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  double number = -1;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  std::string unit = io::lower({parsed.ptr, text.data() + text.size()});
  std::erase(unit, ' ');
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    const bool matches = unit == prefix || unit == prefix + "b" || (!prefix.empty() && unit == prefix + "ib");
    if (matches && number >= 0 && number < 0x1p62) return static_cast<std::uint64_t>(number);
    number *= 1024;
  }
  throw UsageError(fmt::format("expected a size such as 512M or 1.5G, found \"{}\"", text));
}

namespace packing {

bool is_one_file(const std::filesystem::path& dest) {
  return archive::format_of(dest) && !io::is_folder(dest);
}

layout::LayoutOptions reading_options(const PackOptions& options, archive::TreeOptions tree,
                                      std::vector<std::string> command) {
  for (std::string& path : command) {
    if (path.starts_with('-')) path.insert(0, "./");
  }
  const auto add = [&]<class Value>(const char* flag, Value PackOptions::* option) {
    if (options.*option != PackOptions{}.*option)
      command.insert(command.end(), {flag, fmt::to_string(options.*option)});
  };
  add("--shard-size", &PackOptions::shard_bytes);
  add("--threads", &PackOptions::threads);
  add("--tile", &PackOptions::tile);
  add("--overlap", &PackOptions::overlap);
  if (command[0] == "pack") {
    add("--format", &PackOptions::format);
    add("--resize", &PackOptions::resize);
    add("--encode", &PackOptions::encode);
    add("--quality", &PackOptions::quality);
    add("--seed", &PackOptions::seed);
    if (!options.check) command.emplace_back("--no-check");
    if (options.overwrite) command.emplace_back("--overwrite");
    if (options.dry_run) command.emplace_back("--dry-run");
  }
  layout::LayoutOptions reading = layout::layout_options(options, std::move(tree));
  reading.command = std::move(command);
  return reading;
}

dataset::StoredOptions settle(const PackOptions& options, const std::filesystem::path& dest) {
  require(!dest.empty(), "the destination is an empty name");
  const archive::Format* format = &archive::format_named(options.format.empty() ? "zip" : options.format);
  if (is_one_file(dest)) {
    require(options.format.empty() || format == archive::format_of(dest),
            fmt::format("{}: its ending does not fit --format {}", dest.string(), options.format));
    require(options.shard_bytes == 0,
            dest.string() + ": is one file, so --shard-size needs a folder instead");
    require(!options.task || options.task->count == 1,
            dest.string() + ": is one file, which has one writer; give several tasks a folder instead");
    format = archive::format_of(dest);
  }
  const std::vector<std::string> encodings{"keep", "jpeg", "png", "raw", "zstd", "seekable"};
  require(std::ranges::count(encodings, options.encode) == 1,
          io::unknown_choice("encoding", options.encode, encodings));
  require(options.shard_bytes == 0 || options.shard_bytes >= min_shard_bytes,
          "--shard-size is in bytes and must be at least 1K; give a unit, as in 512M");
  require(options.resize >= 0, "--resize must be a positive number of pixels");
  require(options.tile == 0 || (options.tile >= min_tile_side && options.tile <= max_tile_side),
          "--tile must be from 8 to 8192 pixels");
  require(options.overlap == 0 || (options.overlap > 0 && options.overlap < options.tile),
          "--overlap needs --tile, and must be less than that");
  require(options.tile == 0 || !options.task || options.task->count == 1,
          "--tile has one writer, so it does not go with --distributed or --task");
  require(options.quality >= 1 && options.quality <= 100, "--quality must be from 1 to 100");
  require(options.threads >= 0 && options.threads <= max_threads, "--threads must be from 1 to 4096");
  require(!options.task || (options.task->index >= 0 && options.task->index < options.task->count),
          "--task I/N needs an I from 0 to N-1");
  const bool writes_jpeg = options.encode == "jpeg" ||
                           ((options.encode == "keep" || options.encode == "seekable") && options.resize > 0);
  require(writes_jpeg || options.quality == PackOptions{}.quality,
          "--quality is for JPEGs that are written, so it needs --encode jpeg or --resize");
  return {
      std::string(format->name), options.shard_bytes, options.seed,        options.resize, options.encode,
      options.quality,           options.check,       options.label_field, options.tile,   options.overlap};
}

}  // namespace packing
}  // namespace lumi_pack
