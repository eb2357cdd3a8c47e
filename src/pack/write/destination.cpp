// A pack is many files, yet a reader must see all of the old pack or all of the new one, wherever a packer is
// killed. So the new pack is built in a hidden folder inside DEST. One rename, from that build folder to the
// ready folder, commits it. From then on readers look for each file in the ready folder first and in DEST
// second, so the old files can be deleted and the new ones moved up one by one, with the manifest last. The
// next packer finishes a move that was cut off. There are no locks, which Lustre may lack: of two packers,
// only one can rename, because a folder that holds files cannot be renamed over.
#include "pack/write/destination.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "dataset/format/make_indexes.hpp"
#include "dataset/stored/stored_pack.hpp"
#include "io/local/output_file.hpp"
#include "io/local/paths.hpp"
#include "io/messages/log.hpp"

namespace lumi_pack::packing {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view work_prefix = ".lumi-pack-";
constexpr std::string_view build_prefix = ".lumi-pack-build-";
constexpr std::string_view discarded_prefix = ".lumi-pack-discarded";

[[noreturn]] void refuse_pack(const fs::path& path) {
  throw Occupied(fmt::format("{}: already holds a dataset; --overwrite replaces it", path.string()));
}

[[noreturn]] void refuse_foreign(const fs::path& path) {
  throw UsageError(fmt::format(
      "{}: is in the way, and is no part of a whole pack; move it or choose another DEST", path.string()));
}

bool is_own_shard(const fs::path& path) { return !io::is_folder(path) && dataset::is_pack(path); }

bool is_own_table(const fs::path& path) {
  const bool lists_other_files = path.extension() == dataset::other_files_extension &&
                                 path.filename().string().starts_with(dataset::other_files_stem);
  if (path.extension() != dataset::index_extension && !lists_other_files) return false;
  if (io::is_folder(path)) return false;
  return io::as_text(io::Location(path).open()->head(dataset::columns_magic.size())) ==
         dataset::columns_magic;
}

std::optional<dataset::Manifest> manifest_in(const fs::path& path) {
  try {
    return dataset::read_manifest_file(path / dataset::manifest_name);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

fs::path Destination::build_folder(const Work& work) const {
  return folder_ / fmt::format("{}{:016x}", build_prefix, work.stamp);
}

fs::path Destination::listing_file(std::uint64_t command_key) const {
  return folder_ / fmt::format("{}listing-{:016x}", work_prefix, command_key);
}

std::optional<dataset::Manifest> Destination::current() const {
  auto ready = manifest_in(folder_ / dataset::ready_folder);
  return ready ? ready : manifest_in(folder_);
}

std::optional<dataset::Manifest> Destination::current_for(const Work& work) const {
  finish_move();
  auto manifest = manifest_in(folder_);
  if (!manifest || manifest->header.plan != work.plan) return std::nullopt;
  if (io::Location(folder_ / dataset::manifest_name).open()->mtime_ns() < work.newest_mtime_ns)
    return std::nullopt;
  return manifest;
}

// The manifest says which they are. Without one, their names and content must.
std::vector<std::string> Destination::own_files() const {
  std::vector<std::string> names;
  if (const auto manifest = manifest_in(folder_)) {
    names = manifest->file_names();
  } else {
    names = dataset::shard_names_in(folder_);
    std::erase_if(names, [&](const std::string& name) { return !is_own_shard(folder_ / name); });
    for (const std::string& name : io::names_in(folder_)) {
      if (is_own_table(folder_ / name)) names.push_back(name);
    }
    if (names.empty() && !(io::is_folder(folder_) && dataset::is_pack(folder_))) return names;
    if (dataset::has_foreign_manifest(folder_)) return names;
  }
  names.emplace_back(dataset::manifest_name);
  return names;
}

void Destination::require_vacant() const {
  if (io::present(folder_) && !io::is_folder(folder_)) refuse_foreign(folder_);
  if (!overwrite_ && (current() || !own_files().empty())) refuse_pack(folder_);
}

void Destination::require_room_for(const std::vector<std::string>& names) const {
  require_vacant();
  std::set<std::string, std::less<>> needed(names.begin(), names.end());
  needed.emplace(dataset::manifest_name);
  const std::vector<std::string> present = io::names_in(folder_);
  for (const std::string& name : own_files()) needed.erase(name);
  for (const std::string& name : present) {
    if (needed.contains(name)) refuse_foreign(folder_ / name);
  }
}

// Renamed first, so that a process which is still building there cannot commit half a folder.
void Destination::discard(const std::string& name) const {
  const fs::path discarded = folder_ / (std::string(discarded_prefix) + name);
  if (!name.starts_with(build_prefix)) return io::remove_tree(folder_ / name);
  io::remove_tree(discarded);
  std::error_code gone;
  fs::rename(folder_ / name, discarded, gone);
  io::remove_tree(discarded);
}

void Destination::begin(const Work& work) const {
  for (const std::string& name : io::names_in(folder_)) {
    if (!name.starts_with(build_prefix) || folder_ / name == build_folder(work)) continue;
    io::notice("the source or the options changed since an unfinished run, whose shards are discarded");
    discard(name);
  }
  io::make_folder(build_folder(work));
}

void Destination::commit(const Work& work, const dataset::Manifest& manifest) const {
  finish_move();
  require_room_for(manifest.file_names());
  io::rename(build_folder(work), folder_ / dataset::ready_folder);
  io::sync_folder(folder_);
}

bool Destination::finish_move() const {
  const fs::path ready = folder_ / dataset::ready_folder;
  if (!io::present(ready)) return false;
  // A pack that raced with this one loses its build folder now, while the ready folder still bars its commit.
  for (const std::string& name : io::names_in(folder_)) {
    const bool is_work = name.starts_with(work_prefix) || name.starts_with("." + std::string(work_prefix));
    if (is_work && name != dataset::ready_folder) discard(name);
  }
  if (const auto manifest = manifest_in(ready)) {
    std::vector<std::string> names = manifest->file_names();
    names.emplace_back(dataset::manifest_name);
    const std::set<std::string> kept(names.begin(), names.end());
    for (const std::string& name : own_files()) {
      if (std::error_code ignored; !kept.contains(name)) fs::remove(folder_ / name, ignored);
    }
    // After an append, most of them are in place already.
    const std::vector<std::string> waiting = io::names_in(ready);
    std::erase_if(names, [&](const std::string& name) { return !std::ranges::binary_search(waiting, name); });
    for (const std::string& name : names) {
      if (name == dataset::manifest_name) io::sync_folder(folder_);
      try {
        io::rename(ready / name, folder_ / name);
      } catch (const IoError&) {
        if (io::present(ready / name)) throw;
      }
    }
    io::sync_folder(folder_);
  } else if (io::present(ready / dataset::manifest_name)) {
    (void)dataset::read_manifest_file(ready / dataset::manifest_name);  // Throws the reason.
  }
  io::remove_tree(ready);
  return true;
}

void require_vacant_file(const fs::path& file, bool overwrite) {
  if (!io::present(file)) return;
  if (!dataset::is_pack(file)) refuse_foreign(file);
  if (!overwrite) refuse_pack(file);
}

}  // namespace lumi_pack::packing
