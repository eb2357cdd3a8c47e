#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lumi_pack/error.hpp"
#include "lumi_pack/info.hpp"
#include "sample/schema.hpp"

// What a pack says about itself in JSON. docs/reference/format.md specifies it.
namespace lumi_pack::dataset {

constexpr int newest_format_version = 3;
constexpr int first_version_with_pixel_formats = 3;

constexpr std::string_view manifest_name = "manifest.json";
/// The folder inside a shard that holds all but the source's files.
constexpr std::string_view own_folder = ".lumi-pack/";
/// The folder inside DEST from which a committed pack is being moved up.
constexpr std::string_view ready_folder = ".lumi-pack-ready";

/// The options that decide what is stored.
struct StoredOptions {
  std::string format;
  std::uint64_t shard_bytes = 0;
  std::uint64_t seed = 0;
  int resize = 0;
  std::string encode;
  int quality = 0;
  bool check = true;
  std::string label_field;
  int tile = 0;
  int overlap = 0;
  std::string bbox_form;  ///< As in layout::Catalog.
};

/// A pack as it was before something was appended.
struct EarlierPart {
  std::uint64_t plan = 0;
  std::uint32_t shard_count = 0;

  friend bool operator==(const EarlierPart&, const EarlierPart&) = default;
};

/// Which piece of a pack some shards hold. Their header describes that piece alone, but has the pack's plan.
struct Piece {
  int task = 0;
  int tasks = 1;
  std::uint32_t number = 0;        ///< Among those of its task.
  bool is_last = true;             ///< Of those.
  bool is_labelled = true;         ///< False if its label is a class that none of its samples has.
  std::uint64_t first_sample = 0;  ///< A hash of its task's, if a Writer wrote it.
  std::uint64_t plan = 0;          ///< That it would have as a pack of its own.

  friend bool operator==(const Piece&, const Piece&) = default;
};

/// The same in the manifest and in every shard, until the pack is appended to; see parts.hpp.
struct Header {
  std::uint64_t plan = 0;  ///< A hash of the names, sizes, labels and options.
  StoredOptions options;
  sample::Schema schema;
  bool originals = true;
  std::uint32_t shard_count = 0;
  std::vector<std::string> splits;
  std::vector<std::string> empty_folders;
  std::uint64_t unlisted_files = 0;  ///< Dangling links and the like, which no shard holds.
  /// The splits that are stored in a random order. If it is empty, only `train` is.
  std::vector<std::string> shuffled_splits;
  std::vector<EarlierPart> earlier_parts;
  std::optional<Piece> piece;
  int version = newest_format_version;  ///< In which it was stored. Only the newest is written.

  /// The number of this part's first shard.
  [[nodiscard]] std::uint32_t first_shard() const {
    return earlier_parts.empty() ? 0 : earlier_parts.back().shard_count;
  }
  [[nodiscard]] bool is_stored_shuffled(const std::string& split) const;
};

/// How to find the pages of a section; see pages.hpp.
struct Pages {
  std::uint32_t rows = 0;
  std::uint64_t sample_bytes = 0;     ///< Of their files, and of those beside them.
  std::uint64_t directory_bytes = 0;  ///< They are the section's last.
  std::uint64_t directory_checksum = 0;

  friend bool operator==(const Pages&, const Pages&) = default;
};

/// A checksummed run of bytes: a file beside the manifest, or a member of the shard that names it.
struct Part {
  std::string name;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;
  std::optional<Pages> pages;     ///< If it is a section of an index.
  std::uint32_t first_shard = 0;  ///< The shard that a section's rows call 0.

  friend bool operator==(const Part&, const Part&) = default;
};

/// A split as it was before something was appended to it, and the table with its last samples.
struct EarlierIndex {
  std::uint64_t samples = 0;
  std::uint64_t identity = 0;
  Part part;

  friend bool operator==(const EarlierIndex&, const EarlierIndex&) = default;
};

struct SplitIndex {
  SplitInfo info;
  std::uint64_t identity = 0;  ///< A hash of the samples and their order, the same in every shard format.
  Part part;
  std::vector<EarlierIndex> earlier;

  /// Its tables, in the order of the ids.
  [[nodiscard]] std::vector<Part> parts() const;
};

struct Indexes {
  std::vector<SplitIndex> splits;
  std::uint64_t unstored_files = 0;
  std::uint64_t other_files = 0;
  Part other_part;  ///< The table of the files that are no sample.
  std::vector<Part> earlier_other_parts;

  [[nodiscard]] std::vector<Part> other_parts() const;
  /// Every table.
  [[nodiscard]] std::vector<Part> parts() const;
};

struct Shard {
  std::string name;
  std::uint64_t bytes = 0;
  std::uint64_t digest = 0;
};

struct Manifest {
  Header header;
  std::vector<Shard> shards;
  Indexes indexes;

  [[nodiscard]] std::uint64_t identity() const;
  /// Of the files beside the manifest.
  [[nodiscard]] std::vector<std::string> file_names() const;
};

/// The pictures of a shard that have one thing in common which their owner should be told.
struct Remarked {
  std::string remark;
  std::uint64_t pictures = 0;
  std::string example;

  friend bool operator==(const Remarked&, const Remarked&) = default;
};

/// What one shard says about itself.
struct Description {
  Header header;
  std::uint32_t number = 0;
  std::string name;
  Part files;
  std::vector<std::uint64_t> unusable;  ///< For each split, the pictures that have no id.
  std::vector<Problem> problems;        ///< Pictures that are stored, but are no sample.
  std::vector<Problem> unstored;        ///< Files that could not be read.
  std::optional<Indexes> indexes;       ///< In a pack that is one file.
  std::vector<Remarked> remarks;
};

[[nodiscard]] std::string to_json(const Manifest& manifest);
[[nodiscard]] std::string to_json(const Description& description);
[[nodiscard]] std::string to_json(const Header& header);

/// These throw DataError with the bare cause.
[[nodiscard]] Manifest parse_manifest(std::string_view json);
[[nodiscard]] Description parse_description(std::string_view json);
/// Leaves the header empty, and takes no time for its classes. The text must have passed a checksum.
[[nodiscard]] Description parse_description_without_header(std::string_view json);
[[nodiscard]] Header parse_header(std::string_view json);
void require_known_version(std::int64_t version);

/// Whether `json` is well formed, and yet no manifest, not even a damaged one.
[[nodiscard]] bool is_other_json(std::string_view json);

}  // namespace lumi_pack::dataset
