#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "io/bytes/bytes.hpp"
#include "io/local/output_file.hpp"
#include "lumi_pack/image.hpp"

namespace lumi_pack::archive {

constexpr std::size_t max_prefix_bytes = 65'100;

/// A file to be stored.
struct Member {
  std::string_view name;  ///< Distinct within the shard. In any order, and folders are implied.
  std::uint64_t size = 0;
  /// Gives its sink exactly `size` bytes. It may be called more than once.
  std::function<void(const io::Sink&)> content;
  /// Bytes that go right before the content, and that the format's own tools pass over.
  io::ByteSpan prefix;
  std::int32_t label = -1;         ///< For formats that have a place for it.
  std::optional<Shape> raw_shape;  ///< Set if the content is bare pixels.
};

/// Writes one shard, in which each file is one uncompressed run. The same members give the same bytes.
class Writer {
 public:
  virtual ~Writer() = default;

  /// Returns the offset of the content in the shard.
  virtual std::uint64_t add(const Member& member) = 0;

  /// Writes the rest, such that the shard is well formed once the caller has appended `footer_bytes` of text.
  virtual void finish(std::size_t footer_bytes) = 0;
};

struct Format {
  std::string_view name;       ///< As `--format` has it.
  std::string_view extension;  ///< Of its shards, with the dot.
  /// `out` is empty, and outlives the writer.
  std::unique_ptr<Writer> (*make_writer)(io::OutputFile& out);
};

/// Throws UsageError for an unknown name.
[[nodiscard]] const Format& format_named(std::string_view name);

/// The format that a file with this name's ending has, or null.
[[nodiscard]] const Format* format_of(const std::filesystem::path& path);

}  // namespace lumi_pack::archive
