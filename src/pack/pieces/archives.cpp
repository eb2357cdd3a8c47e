#include "pack/pieces/archives.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <thread>

#include "archive/parquet.hpp"
#include "io/threads/parallel.hpp"
#include "layout/common/folder_view.hpp"
#include "layout/common/inner_archives.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/split_lists.hpp"
#include "layout/read/webdataset/webdataset.hpp"
#include "pack/pieces/size.hpp"

namespace lumi_pack::packing {
namespace {

// The memory that packing takes, as measured.
constexpr std::uint64_t memory_of_a_member = 800;
constexpr std::uint64_t memory_of_a_table_byte = 10;
constexpr std::size_t most_listed_at_once = 16;

// Gives the listings of archives that were made before, once each.
class PrelistedTree final : public archive::Tree {
 public:
  PrelistedTree(std::shared_ptr<const archive::Tree> tree, std::map<std::string, archive::Listing> listed)
      : tree_(std::move(tree)), listed_(std::move(listed)) {}

  archive::Listing list() const override { return tree_->list(); }
  void stream(const archive::Entry& entry, const io::Sink& sink) const override {
    tree_->stream(entry, sink);
  }
  archive::Listing list_inside(const archive::Entry& archive, const archive::Tick& tick) const override {
    std::unique_lock lock(mutex_);
    auto found = listed_.extract(archive.name);
    lock.unlock();
    return found ? std::move(found.mapped()) : tree_->list_inside(archive, tick);
  }

 private:
  std::shared_ptr<const archive::Tree> tree_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, archive::Listing> listed_;
};

std::vector<std::uint32_t> archives_in(const archive::Listing& listing) {
  std::vector<std::uint32_t> entries;
  const std::vector<bool> is_opened = layout::archives_to_open(listing);
  for (std::uint32_t entry = 0; entry < is_opened.size(); ++entry) {
    if (is_opened[entry]) entries.push_back(entry);
  }
  return entries;
}

std::uint64_t memory_for(const archive::Listing& inside) {
  std::uint64_t bytes = memory_of_a_member * inside.entries.size();
  for (const archive::Entry& entry : inside.entries) {
    if (entry.name.ends_with("/metadata.jsonl")) bytes += memory_of_a_table_byte * entry.size;
  }
  return bytes;
}

}  // namespace

Archives::Archives(std::filesystem::path source, layout::LayoutOptions options, archive::Listing top)
    : source_(std::move(source)),
      options_(std::move(options)),
      top_(std::move(top)),
      archives_(archives_in(top_)),
      tree_(archive::open_tree(source_, options_.tree)) {}

bool Archives::may_be(const archive::Listing& top, const layout::LayoutOptions& options) {
  const auto is_archive = [](const archive::Entry& entry) {
    return !archive::archive_stem(entry.name).empty();
  };
  if (!options.match.empty() || !options.labels.empty() || !options.splits.empty() ||
      std::ranges::count_if(top.entries, is_archive) < 2)
    return false;
  const std::vector<std::uint32_t> archives = archives_in(top);
  if (archives.size() < 2) return false;
  const auto name_of = [&](std::uint32_t entry) -> std::string_view { return top.entries[entry].name; };
  const bool are_parquet = std::ranges::all_of(archives, archive::is_parquet, name_of);
  const bool is_told =
      options.layout == (are_parquet ? layout::table_layout : layout::webdataset_layout).name;
  if (!(are_parquet || std::ranges::all_of(archives, layout::is_tar, name_of)) ||
      !(is_told || options.layout == "auto"))
    return false;
  // A list or table beside the archives may speak of any of their pictures.
  return std::ranges::none_of(top.entries, [&](const archive::Entry& entry) {
    const bool is_table =
        layout::is_one_of(layout::extension(entry.name), {"csv", "tsv", "jsonl", "ndjson"}) ||
        layout::is_named_as_labels(entry.name);
    return !is_archive(entry) &&
           (layout::is_split_list(entry.name) || (is_table && (are_parquet || !is_told)));
  });
}

std::optional<std::string> Archives::find_layout() const try {
  if (archive::is_parquet(top_.entries[archives_[0]].name)) return std::string(layout::table_layout.name);
  if (options_.layout != "auto") return options_.layout;
  layout::Catalog few{archive::open_tree(source_, options_.tree)};
  for (const std::size_t number : std::set<std::size_t>{0, size() / 2, size() - 1})
    few.listing.entries.push_back(top_.entries[archives_[number]]);
  layout::LayoutOptions quick = options_;
  quick.quick = true;
  const layout::Catalog found = layout::read_listed(source_, quick, std::move(few));
  // Tars that are read as the parts of one folder may have a picture in one and its label in another.
  const std::string first_folder = std::string(archive::archive_stem(top_.entries[archives_[0]].name)) + '/';
  if (found.schema.layout != layout::webdataset_layout.name ||
      !layout::FolderView(found.listing, first_folder).has_files())
    return std::nullopt;
  return found.schema.layout;
} catch (const Error&) {
  return std::nullopt;  // Reading all of them says what is wrong.
}

// Listing a plain tar waits for a read of each header, so several are listed at once. Any other archive is
// inflated for that, which is not to be done twice.
void Archives::list_ahead(std::size_t begin, std::size_t end) {
  const auto entry = [&](std::size_t i) -> auto& { return top_.entries[archives_[begin + i]]; };
  const std::size_t at_once =
      entry(0).name.ends_with(".tar") ? std::min<std::size_t>(options_.tree.threads, most_listed_at_once) : 1;
  std::uint64_t files = 0;
  for (const auto& [name, listing] : listed_) files += listing.entries.size();
  const archive::Tick tick = [&, caller = std::this_thread::get_id()](std::uint64_t more) {
    if (options_.tree.tick && std::this_thread::get_id() == caller) options_.tree.tick(files + more);
  };
  std::vector<archive::Listing> insides(std::min(at_once, end - begin));
  io::parallel_for(insides.size(), options_.tree.threads,
                   [&](std::size_t i) { insides[i] = tree_->list_inside(entry(i), tick); });
  tick(0);
  for (std::size_t i = 0; i < insides.size(); ++i) listed_[entry(i).name] = std::move(insides[i]);
}

std::size_t Archives::end_of_piece(std::size_t begin, std::size_t end) {
  const std::uint64_t limit = piece_memory_bytes();
  std::uint64_t memory = 0;
  for (std::size_t next = begin; next < end; ++next) {
    const io::ThinString& name = top_.entries[archives_[next]].name;
    // Only as many are listed ahead as are likely to fit.
    const std::uint64_t room = memory == 0 ? 1 : (limit - memory) * (next - begin) / memory + 1;
    if (!listed_.contains(name)) list_ahead(next, std::min<std::uint64_t>(end, next + room));
    const std::uint64_t more = memory_for(listed_[name]);
    if (memory > 0 && memory + more > limit) return next;
    memory += more;
    if (memory >= limit) return next + 1;
  }
  return end;
}

layout::Catalog Archives::read(std::size_t begin, std::size_t end, const std::string& layout_name) {
  layout::LayoutOptions options = options_;
  options.layout = layout_name;
  std::map<std::string, archive::Listing> own;
  for (std::size_t number = 0; number < size(); ++number) {
    const io::ThinString& name = top_.entries[archives_[number]].name;
    if (number >= begin && number < end) {
      own.insert(listed_.extract(name));
    } else {
      options.other_archives.push_back(name);
    }
  }
  const auto may_give_samples = [](const archive::Entry& entry) {
    return layout::is_picture(entry.name) || !archive::archive_stem(entry.name).empty();
  };
  const auto has_content = [&](const auto& item) {
    return !item.second.problems.empty() || std::ranges::any_of(item.second.entries, may_give_samples);
  };
  if (end - begin < size() && std::ranges::none_of(own, has_content)) {
    throw UsageError(fmt::format("{}: {} has no picture, and would be a piece by itself; move it away",
                                 source_.string(), top_.entries[archives_[begin]].name));
  }
  layout::Catalog catalog{std::make_shared<PrelistedTree>(
      std::exchange(tree_, archive::open_tree(source_, options_.tree)), std::move(own))};
  if (begin == 0) catalog.listing = top_;
  const auto entries = top_.entries.begin();
  catalog.listing.entries.assign(entries + (begin == 0 ? 0 : archives_[begin]),
                                 end == size() ? top_.entries.end() : entries + archives_[end]);
  if (archives_in(catalog.listing).size() != end - begin) {
    throw UsageError(
        fmt::format("{}: {} is too small to be read apart from the other archives, given the pictures or "
                    "tables beside it; use fewer tasks, or move those away",
                    source_.string(), top_.entries[archives_[begin]].name));
  }
  return layout::read_listed(source_, options, std::move(catalog));
}

}  // namespace lumi_pack::packing
