#pragma once

#include <map>
#include <string>
#include <vector>

#include "lumi_pack/loader.hpp"
#include "lumi_pack/pack.hpp"
#include "support/faults.hpp"
#include "support/files.hpp"

namespace lumi_pack::test {

inline const std::vector<std::string> all_formats{"zip", "hdf5", "squashfs"};

/// Noise that `seed` decides, as "jpeg" or "png".
io::Bytes picture(int height, int width, std::uint64_t seed, std::string_view how = "png");

/// Fills `folder` with `count` pictures in `classes` class folders. Names sort as the pictures are numbered,
/// so picture i has id i, seed i and the class i * classes / count.
void draw_classes(const std::filesystem::path& folder, int count, int classes, int side = 4,
                  std::string_view how = "png");

/// Every file below a folder, hidden ones too, by its relative name. Folders that are empty count as files.
using Files = std::map<std::string, io::Bytes>;
Files files_in(const std::filesystem::path& folder);

/// Collects the log, which would otherwise go to the terminal.
class LogLines {
 public:
  LogLines();
  ~LogLines();
  std::string text;
};

/// A scratch folder with a SOURCE and a DEST in it, a quiet log, and no waiting for the disk.
struct Workspace {
  Workspace();

  TempFolder folder;
  std::filesystem::path source = folder / "source";
  std::filesystem::path dest = folder / "dest";
  LogLines log;
  RestoreSystemCalls restore;
};

/// All that a batch holds, in a form that can be compared.
struct Seen {
  explicit Seen(const Batch& batch);
  bool operator==(const Seen&) const = default;

  std::vector<std::int64_t> ids;
  std::vector<std::int64_t> labels;
  std::vector<std::uint64_t> seeds;
  std::size_t padding;
  io::Bytes pixels;
};

/// One pass.
std::vector<Seen> drain(Loader& loader);

/// Flips one bit of the stored copy of `content` in a pack, and returns that shard's name.
std::string damage(const std::filesystem::path& pack, io::ByteSpan content);

}  // namespace lumi_pack::test
