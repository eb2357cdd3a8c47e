#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lumi_pack/error.hpp"
#include "lumi_pack/info.hpp"
#include "lumi_pack/progress.hpp"

namespace lumi_pack {

/// One of `count` processes that pack one dataset together, counting from 0.
struct Task {
  int index = 0;
  int count = 1;
};

struct PackOptions {
  std::string format;             ///< "zip", "hdf5" or "squashfs". By default the ending of DEST, else zip.
  std::uint64_t shard_bytes = 0;  ///< 0 chooses: at most 1 GiB, and less where that gives a split several.
  std::string layout = "auto";
  std::filesystem::path classes;  ///< A text file with one class a line, which sets their order.
  int resize = 0;                 ///< Shrinks pictures to this shorter side. 0 leaves them.
  std::string encode = "keep";    ///< Or "jpeg", "png", "raw", "zstd" or "seekable".
  int quality = 90;               ///< Of JPEGs that are written.
  std::uint64_t seed = 0;         ///< Of the order in which training samples are stored.
  bool strict = true;             ///< Whether a picture or label that cannot be used fails the pack.
  bool check = true;              ///< Whether every picture is read through, which also makes seek tables.
  bool overwrite = false;
  int threads = 0;  ///< 0 for every usable core.
  std::optional<Task> task;
  ProgressHandler progress;
  /// The table, COCO file, mask or folder of masks that holds the labels: a path, or a name in the source.
  std::filesystem::path labels;
  std::string label_field;  ///< The field that is the label. By default an evident name decides.
  bool dry_run = false;     ///< Whether to say only how the source would be read, and write nothing.
  /// For how long to wait for a source that is away, before that is an IoError.
  double retry_seconds = default_retry_seconds;
  /// Describes the source. Each is a PATTERN or FIELD=PATTERN, such as "mask=masks/{id}.png".
  std::vector<std::string> match;
  std::vector<std::string> splits;  ///< Each is NAME=FOLDER_OR_LIST, and states the pictures of a split.
  std::string separator;            ///< What stands between the classes in a label cell that has several.
  std::string name_encoding;        ///< Of the names in a zip that does not say, such as "cp850".
  int tile =
      0;  ///< Cuts each picture, and what is aligned with it, into squares of this side. 0 leaves them.
  int overlap = 0;  ///< The pixels that neighbouring squares share.
};

struct PackResult {
  std::optional<Info> info;        ///< Empty if this task is done and the dataset waits for others.
  std::vector<Problem> problems;   ///< Files that are no usable sample, and files that could not be stored.
  std::uint64_t hidden_files = 0;  ///< Hidden files and folders, which are left out.
  std::uint64_t unstored_files =
      0;                        ///< Files among the problems that could not be read, and so are not stored.
  std::size_t kept_shards = 0;  ///< Shards that an interrupted run had finished.
  std::string dry_run;          ///< What a dry run found, for people. Its `info` has no sizes of shards.
  /// Pictures that would load much faster with `encode = "seekable"`, or 0 if they are few.
  std::uint64_t slow_pictures = 0;
};

/// Packs the dataset at `source` into the folder `dest`, or into one file if `dest` ends as a shard does.
/// Blocks until done. The source is never written to, and `dest` holds either what it held or the whole new
/// dataset. After an interruption the same call keeps the finished shards.
PackResult pack(const std::filesystem::path& source, const std::filesystem::path& dest,
                const PackOptions& options = {});

/// Adds the dataset at `source` to the pack in the folder `dest`, as `pack` would store it with that pack's
/// options. Ids, class numbers and shards stay, and whoever has the pack open goes on reading. Files that the
/// pack has are left out; if one differs, that is a DataError. `dest` holds either what it held or all of
/// both, and after an interruption the same call keeps the finished shards.
PackResult append(const std::filesystem::path& dest, const std::filesystem::path& source,
                  const PackOptions& options = {});

/// The summary that the command prints: every problem, and a table of the splits.
[[nodiscard]] std::string to_text(const PackResult& result);

/// "512M", "1.5GiB" or "4096" as bytes. K, M, G and T are powers of 1024. Throws UsageError.
[[nodiscard]] std::uint64_t parse_size(std::string_view text);

struct Report {
  std::uint64_t files = 0;  ///< That are intact.
  std::uint64_t bytes = 0;
  std::vector<Problem> problems;    ///< Empty if all is well.
  std::vector<std::string> hidden;  ///< The hidden files and folders of a source that was compared.
};

struct VerifyOptions {
  /// If given, every visible file there that `unpack` would not give back as it is counts as a problem.
  std::filesystem::path source;
  double retry_seconds = default_retry_seconds;
  std::string name_encoding;  ///< Of the source, as in PackOptions.
};

/// Reads every byte of a pack and names what is damaged or missing.
[[nodiscard]] Report verify(const std::filesystem::path& path, const ProgressHandler& progress = {},
                            const VerifyOptions& options = {});

/// Writes every intact file of a pack under `folder`, and names the rest. It replaces no file.
[[nodiscard]] Report unpack(const std::filesystem::path& path, const std::filesystem::path& folder,
                            const ProgressHandler& progress = {},
                            double retry_seconds = default_retry_seconds);

struct IndexOptions {
  std::string layout = "auto";  ///< This and `classes` are as in PackOptions, and only for an archive.
  std::filesystem::path classes;
  ProgressHandler progress;
  std::filesystem::path labels;  ///< This and all below as well.
  std::string label_field;
  std::vector<std::string> match;
  std::vector<std::string> splits;
  std::string separator;
  std::string name_encoding;
  bool strict = true;
};

/// Rebuilds the manifest and indexes of a pack from its shards, or saves an index that makes a zip, tar,
/// SquashFS or HDF5 file quick to open in place. Returns the path of the manifest or index.
std::filesystem::path make_index(const std::filesystem::path& path, const IndexOptions& options = {});

}  // namespace lumi_pack
