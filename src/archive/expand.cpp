#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <iterator>
#include <set>
#include <thread>

#include "archive/limits.hpp"
#include "archive/names.hpp"
#include "archive/parquet.hpp"
#include "archive/tree.hpp"
#include "io/threads/parallel.hpp"

namespace lumi_pack::archive {
namespace {

using Choose = std::function<std::vector<bool>(const Listing&)>;

// Whether `name` is a file or a folder in the listing.
bool is_taken(const Listing& listing, const std::string& name) {
  const auto has = [&](const auto& sorted, auto name_of) {
    const auto below = std::ranges::lower_bound(sorted, name + "/", {}, name_of);
    return std::ranges::binary_search(sorted, name, {}, name_of) ||
           (below != sorted.end() && std::invoke(name_of, *below).starts_with(name + "/"));
  };
  return has(listing.entries, &Entry::name_view) || has(listing.empty_folders, std::identity());
}

template <class T>
void move_onto(std::vector<T>& all, std::vector<T> more) {
  std::ranges::move(more, std::back_inserter(all));
}

// What all that comes out of one outermost archive adds up to. Each level alone has a limit too, but those
// would multiply.
struct Expansion {
  const Entry& archive;
  std::atomic<std::uint64_t> bytes = 0;

  void add(const Listing& listing) {
    std::uint64_t more = (listing.empty_folders.size() + listing.problems.size()) * entry_overhead_bytes;
    for (const Entry& entry : listing.entries) {
      // An inner archive counts by what it holds.
      more += entry_overhead_bytes + (archive_stem(entry.name).empty() ? entry.size : 0);
    }
    bytes += more;
    if (bytes > expansion_limit(archive.size)) refuse_expansion(archive.name);
  }
};

Listing expand(const Tree& tree, Listing listing, const TreeOptions& options, const Choose& choose, int depth,
               Expansion* outermost, std::atomic<std::uint64_t>& files) {
  std::vector<Entry*> archives;
  std::set<std::string_view> stems;
  const std::vector<bool> chosen = choose ? choose(listing) : std::vector<bool>(listing.entries.size(), true);
  for (Entry& entry : listing.entries) {
    const std::string_view stem = archive_stem(entry.name);
    if (stem.empty() || !chosen[&entry - listing.entries.data()]) continue;
    if (depth == max_nesting) {
      throw DataError(
          fmt::format("{}: is past the limit of {} archives within one another", entry.name, max_nesting));
    }
    if (!is_taken(listing, std::string(stem)) && stems.insert(stem).second) {
      archives.push_back(&entry);
    } else {
      listing.problems.push_back({entry.name, fmt::format("is not opened, because {} exists too", stem)});
    }
  }

  // A few archives may hold many each, as ImageNet's do, so then the threads go to the level below.
  const bool few = archives.size() < 16;
  const TreeOptions below = few ? options : TreeOptions();
  const Tick tick = [&, caller = std::this_thread::get_id()](std::uint64_t more) {
    if (options.tick && std::this_thread::get_id() == caller) options.tick(files + more);
  };
  std::vector<Listing> insides(archives.size());
  io::parallel_for(archives.size(), few ? 1 : options.threads, [&](std::size_t i) {
    Listing inside = tree.list_inside(*archives[i], tick);
    if (inside.is_shard) {
      throw DataError(archives[i]->name +
                      ": belongs to a pack; give that pack as SOURCE, after `lumi-pack index` if its "
                      "manifest.json is lost");
    }
    files += inside.entries.size();
    Expansion own{*archives[i]};
    Expansion& expansion = outermost != nullptr ? *outermost : own;
    expansion.add(inside);
    insides[i] = expand(tree, std::move(inside), below, choose, depth + 1, &expansion, files);
  });

  for (std::size_t i = 0; i < archives.size(); ++i) {
    const bool is_table = is_parquet(archives[i]->name) && insides[i].entries.empty();
    if (!is_table) archives[i]->name = {};
  }
  std::erase_if(listing.entries, [](const Entry& entry) { return entry.name.empty(); });
  for (Listing& inside : insides) {
    move_onto(listing.entries, std::move(inside.entries));
    move_onto(listing.empty_folders, std::move(inside.empty_folders));
    move_onto(listing.problems, std::move(inside.problems));
    move_onto(listing.hidden_names, std::move(inside.hidden_names));
    listing.hidden += inside.hidden;
  }
  return listing;
}

}  // namespace

Listing expand_archives(const Tree& tree, Listing listing, const TreeOptions& options, const Choose& choose) {
  std::atomic<std::uint64_t> files = listing.entries.size();
  listing = expand(tree, std::move(listing), options, choose, 0, nullptr, files);
  sort_listing(listing);
  return listing;
}

}  // namespace lumi_pack::archive
