#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/bytes/bytes.hpp"
#include "io/bytes/thin_string.hpp"
#include "io/local/audience.hpp"
#include "lumi_pack/error.hpp"

namespace lumi_pack::archive {

/// A regular file in a tree.
struct Entry {
  io::ThinString name;  ///< Relative, with "/" between parts, none of which is empty or begins with a dot.
  std::uint64_t size = 0;
  std::int64_t mtime_ns = 0;  ///< Of the file, or of the archive that holds it. Only for noticing change.
  io::ThinString address;     ///< Whatever else its tree needs to read it without listing. Empty in a folder.

  /// For searching among entries.
  [[nodiscard]] std::string_view name_view() const { return name; }
};

struct Listing {
  std::vector<Entry> entries;              ///< Sorted by the bytes of their names, which are distinct.
  std::vector<std::string> empty_folders;  ///< Sorted. Visible folders with nothing visible in them.
  std::vector<Problem> problems;  ///< Sorted. What cannot be listed or read: dangling links and such.
  std::uint64_t hidden = 0;       ///< Hidden files and folders, and __MACOSX, which are left out.
  bool is_shard = false;  ///< Whether it is an archive with the hidden folder that a pack's shard has.
  std::vector<std::string> hidden_names;  ///< Sorted. A saved listing has only their count.
};

using Tick = std::function<void(std::uint64_t)>;

struct TreeOptions {
  int threads = 1;
  /// Where a compressed tar is inflated to, as one temporary file. If empty, such a tar is refused,
  /// unless it is a small one inside the tree.
  std::filesystem::path scratch_folder;
  /// Called now and then on the thread that calls `list`, with the files seen so far. It may throw.
  Tick tick;
  std::string name_encoding;         ///< As in PackOptions.
  io::Audience* audience = nullptr;  ///< If given, listing a folder narrows it to those who may read all.
};

/// A folder or an archive, seen as named files. It never writes to what it reads.
class Tree {
 public:
  virtual ~Tree() = default;

  /// The same listing whatever the threads.
  [[nodiscard]] virtual Listing list() const = 0;

  /// Gives `sink` exactly `entry.size` bytes, or throws an IoError or DataError that names the file. The
  /// entry may come from another process's listing of the same path. Any number of threads may call it at
  /// once, and so may a forked child.
  virtual void stream(const Entry& entry, const io::Sink& sink) const = 0;

  /// The whole file. Throws DataError if it is larger than `limit_bytes`.
  [[nodiscard]] io::Bytes read(const Entry& entry, std::uint64_t limit_bytes) const;

  /// What is in an entry that is itself an archive, named as if "a/b.tar" were the folder "a/b". Any tree of
  /// the same path can stream these entries. `tick` is as in TreeOptions. `expand_archives` is the usual way
  /// to call it.
  [[nodiscard]] virtual Listing list_inside(const Entry& archive, const Tick& tick) const;
};

/// Opens a folder, or an archive of the kind that its content shows, and lists nothing yet.
[[nodiscard]] std::shared_ptr<const Tree> open_tree(const std::filesystem::path& path,
                                                    const TreeOptions& options);

/// "a/b" for "a/b.tar", "a/b.tar.gz", "a/b.zip", "a/b.sqfs" and the like. Empty for any other name.
[[nodiscard]] std::string_view archive_stem(std::string_view name);

/// Replaces each entry that has an `archive_stem` by a folder of that name with what the archive holds, and
/// so on within those. An archive whose stem is taken stays a file and is reported as a problem. Throws
/// DataError for one that is damaged or nested too deeply. A Parquet file without pictures stays a file.
/// `choose` may narrow that: it gets each listing on the way, on any thread, and marks the entries to open.
[[nodiscard]] Listing expand_archives(const Tree& tree, Listing listing, const TreeOptions& options,
                                      const std::function<std::vector<bool>(const Listing&)>& choose = {});

}  // namespace lumi_pack::archive
