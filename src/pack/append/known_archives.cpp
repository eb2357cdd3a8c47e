// The names of an archive's members depend on how it was given. Alone, "data/day1.tar" has "0.png". Through
// a folder it has "day1/0.png" or "data/day1/0.png". So the pack may have an archive at its top, or in a
// folder whose path has more or fewer leading parts: these are its *places*. Names cannot tell whether it is
// there, since the shards of a dataset often use the same. A few pictures are compared instead.
#include "pack/append/known_archives.hpp"

#include <algorithm>
#include <tuple>

#include "io/threads/parallel.hpp"
#include "layout/common/folder_view.hpp"
#include "pack/plan/scenes.hpp"
#include "pack/progress/meter.hpp"
#include "pack/write/prepare.hpp"

namespace lumi_pack::packing {
namespace {

constexpr std::size_t most_compared_pictures = 16;

struct ArchiveMember {
  std::string_view path;    // Within its archive.
  std::string_view stem;    // Of that archive.
  std::string_view folder;  // That stands for it in the source.
  std::uint32_t entry = 0;
};

struct Place {
  Known namesakes;
  bool has_archive = false;
};
// By the archive's folder in the source, and the folder in the pack.
using Places = std::map<std::pair<std::string_view, std::string>, Place>;

std::string_view name_of_folder(std::string_view folder) {
  return layout::file_name(folder.substr(0, folder.size() - 1));
}

bool differ_in_leading_parts(std::string_view one, std::string_view other) {
  if (one.size() < other.size()) std::swap(one, other);
  const std::size_t extra = one.size() - other.size();
  return one.ends_with(other) && (extra == 0 || one[extra - 1] == '/');
}

// Sorted by path and stem.
std::vector<ArchiveMember> members_in(const SourceArchives& archives, const archive::Listing& listing) {
  std::vector<ArchiveMember> members;
  const auto add = [&](std::string_view folder, std::string_view stem) {
    const layout::FolderView view(listing, std::string(folder));
    for (std::uint32_t entry = view.first(); entry < view.last(); ++entry)
      members.push_back({listing.entries[entry].name_view().substr(folder.size()), stem, folder, entry});
  };
  if (!archives.lone_stem.empty()) add("", archives.lone_stem);
  for (const std::string& folder : archives.folders) add(folder, name_of_folder(folder));
  std::ranges::sort(members, {}, [](const ArchiveMember& each) { return std::tie(each.path, each.stem); });
  return members;
}

Places find_places(const std::list<StoredTable>& pack, const std::vector<ArchiveMember>& members) {
  Places places;
  const auto look_at = [&](const Stored& stored, std::string_view folder, std::string_view path) {
    auto found = std::ranges::equal_range(members, path, {}, &ArchiveMember::path);
    if (!folder.empty())
      found = std::ranges::equal_range(found, name_of_folder(folder), {}, &ArchiveMember::stem);
    for (const ArchiveMember& member : found) {
      if (differ_in_leading_parts(member.folder, folder))
        places[{member.folder, std::string(folder)}].namesakes[member.entry].push_back(stored);
    }
  };
  for (const auto& [files, split] : pack) {
    for (std::size_t row = 0; row < files.size(); ++row) {
      const std::string name = files.name(row);
      const std::string_view view = name;
      std::size_t start = 0;
      do {
        look_at({&files, row, split}, view.substr(0, start), view.substr(start));
        start = view.find('/', start) + 1;
      } while (start != 0);
    }
  }
  return places;
}

// Half are enough, so that an archive that has changed is refused later, and not stored again.
bool are_same_pictures(const Known& namesakes, const Sharding& source) {
  std::vector<std::pair<std::uint32_t, Stored>> samples;
  for (const auto& [entry, rows] : namesakes) {
    if (!rows[0].split.empty() && !source.roles_of(entry).empty()) samples.emplace_back(entry, rows[0]);
  }
  const std::size_t compared = std::min(samples.size(), most_compared_pictures);
  std::size_t same = 0;
  for (std::size_t i = 0; i < compared; ++i) {
    const auto& [entry, stored] = samples[i * samples.size() / compared];
    const Prepared prepared = prepare(source, entry, !source.header.originals);
    same += prepared.record.checksum == (*stored.table)[stored.row].checksum;
  }
  return same > 0 && 2 * same >= compared;
}

class TreeInFolder final : public archive::Tree {
 public:
  TreeInFolder(std::shared_ptr<const archive::Tree> tree, std::string folder)
      : tree_(std::move(tree)), folder_(std::move(folder)) {}

  void put_in(archive::Listing& listing) const {
    for (archive::Entry& entry : listing.entries) entry.name = folder_ + std::string(entry.name_view());
    for (std::string& name : listing.empty_folders) name.insert(0, folder_);
  }
  archive::Listing list() const override {
    archive::Listing listing = tree_->list();
    put_in(listing);
    return listing;
  }
  void stream(const archive::Entry& entry, const io::Sink& sink) const override {
    tree_->stream({entry.name.substr(folder_.size()), entry.size, entry.mtime_ns, entry.address}, sink);
  }

 private:
  std::shared_ptr<const archive::Tree> tree_;
  std::string folder_;
};

void move_into_folder(const std::string& folder, layout::Catalog& source) {
  const auto tree = std::make_shared<TreeInFolder>(source.tree, folder);
  tree->put_in(source.listing);
  source.tree = tree;
  const std::optional<std::size_t> scene = scene_field(source.schema);
  if (!scene) return;
  for (layout::Split& split : source.splits) {
    for (layout::Sample& tile : split.samples) {
      if (!tile.get(*scene).empty()) tile.set(*scene, folder + std::string(tile.get(*scene)));
    }
  }
}

}  // namespace

Known find_known_archives(const std::list<StoredTable>& pack, const SourceArchives& archives,
                          Sharding& source, int threads, const ProgressHandler& progress) {
  if (archives.lone_stem.empty() && archives.folders.empty()) return {};
  Places places = find_places(pack, members_in(archives, source.catalog.listing));
  if (places.empty()) return {};
  std::vector<Place*> all;
  for (auto& [folders, place] : places) all.push_back(&place);
  Meter meter(progress, "matching", all.size());
  io::parallel_for(all.size(), threads, [&](std::size_t i) {
    all[i]->has_archive = are_same_pictures(all[i]->namesakes, source);
    meter.add(1, 0);
  });
  meter.report();

  // If the pack has the same pictures in two places, the one that the source names counts.
  Known known;
  for (const bool is_own : {true, false}) {
    for (auto& [folders, place] : places) {
      if (place.has_archive && is_own == (folders.first == folders.second)) known.merge(place.namesakes);
    }
  }
  const auto top = places.find({"", ""});
  if (archives.is_lone_shard && top != places.end() && !top->second.has_archive)
    move_into_folder(archives.lone_stem + '/', source.catalog);
  return known;
}

}  // namespace lumi_pack::packing
