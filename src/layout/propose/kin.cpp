// A *probe* is a picture whose kin are looked for. Its keys are its name less a few words at either end.
// Files with such a key lie in its own folder, or on a *branch*, which leaves the probe's path at some
// folder. Each depth at which a few branches leave gives one set of kin.
#include "layout/propose/kin.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "layout/common/name_words.hpp"
#include "layout/common/picture_finder.hpp"
#include "layout/propose/folders.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t probed_folders = 12;
constexpr std::size_t probes_by_count = 4;
constexpr int max_words_cut = 3;
constexpr std::size_t max_namesakes = 20'000;
constexpr std::size_t max_branches = 12;
constexpr std::size_t max_kin = 24;
constexpr std::string_view word_breaks = "_-. ";
constexpr std::string_view all_digits = "0123456789";

// Longest first.
template <class Visit>
void for_each_key(std::string_view path, Visit visit) {
  const std::string_view whole = stem(path);
  const std::size_t first_break = whole.find_first_of(word_breaks);
  const std::size_t first_digit = whole.find_first_of(all_digits);
  const std::size_t second_word =
      first_digit > 0 && first_digit < first_break ? first_digit : first_break + 1;
  for (const std::size_t start : {std::size_t{0}, second_word}) {
    std::string_view key = whole.substr(start);
    // A scale is written without a break, as in "0001x4".
    const bool has_scale = key.size() > 2 && key.end()[-2] == 'x' && is_digits(key.substr(key.size() - 1));
    for (int cut = 0; cut <= max_words_cut && !key.empty(); ++cut) {
      visit(key);
      const std::size_t end = cut == 0 && has_scale ? key.size() - 2 : key.find_last_of(word_breaks);
      key = key.substr(0, end == std::string_view::npos ? 0 : end);
    }
    if (second_word == 0) break;
  }
}

std::set<std::uint32_t> choose_probes(const archive::Listing& listing) {
  std::set<std::uint32_t> probes;
  const std::vector<std::uint32_t> pictures = FolderView(listing).pictures();
  if (pictures.empty()) return probes;
  for (std::size_t i = 0; i < probes_by_count; ++i)
    probes.insert(pictures[(2 * i + 1) * pictures.size() / (2 * probes_by_count)]);
  const std::vector<std::string_view> folders = folders_with_pictures(listing);
  const std::size_t count = std::min(probed_folders, folders.size());
  for (std::size_t i = 0; i < count; ++i) {
    const FolderView folder(listing, std::string(folders[i * folders.size() / count]));
    const std::vector<std::uint32_t> files = folder.files();
    probes.insert(
        *std::ranges::find_if(files, [&](std::uint32_t file) { return is_picture(folder.path(file)); }));
  }
  return probes;
}

// Files of one folder that differ only in a number are a series, unless it follows a letter or two, as the
// bands "B01" and "B02" do.
bool has_series(const Kin& kin, const archive::Listing& listing) {
  std::set<std::string> shapes;
  for (const Kin::File& file : kin.files) {
    const io::ThinString& path = listing.entries[file.entry].name;
    std::string shape(folder_prefix(path));
    std::size_t letters = 0;
    for (const char& letter : file_name(path)) {
      const bool in_key = &letter >= file.key.data() && &letter < file.key.data() + file.key.size();
      const bool is_digit = all_digits.find(letter) != std::string_view::npos;
      if (!is_digit) letters = in_key || word_breaks.find(letter) != std::string_view::npos ? 0 : letters + 1;
      if (!is_digit || letters == 1 || letters == 2) shape += letter;
    }
    if (!shapes.insert(shape).second) return true;
  }
  return false;
}

class KinFinder {
 public:
  explicit KinFinder(const archive::Listing& listing) : listing_(listing) {}

  std::vector<Kin> run(const std::set<std::uint32_t>& probes) {
    for (const std::uint32_t probe : probes)
      for_each_key(path(probe), [&](std::string_view key) { namesakes_.try_emplace(key); });
    for (std::uint32_t entry = 0; entry < listing_.entries.size(); ++entry) {
      for_each_key(path(entry), [&](std::string_view key) {
        const auto found = namesakes_.find(key);
        if (found == namesakes_.end() || found->second.size() > max_namesakes) return;
        if (found->second.empty() || found->second.back().entry != entry)
          found->second.push_back({entry, key});
      });
    }
    for (const std::uint32_t probe : probes) {
      for_each_key(path(probe), [&](std::string_view key) { add_by_key(probe, namesakes_[key]); });
      add_whole_folder(probe);
    }
    return std::move(found_);
  }

 private:
  using Files = std::vector<Kin::File>;
  struct Branch {
    std::ptrdiff_t likeness = -1;  // How many of the probe's further folders its files have too.
    Files files;
  };

  [[nodiscard]] const io::ThinString& path(std::uint32_t entry) const { return listing_.entries[entry].name; }

  void add(Files files) {
    std::ranges::sort(files, {}, &Kin::File::entry);
    std::vector<std::uint32_t> entries;
    std::ranges::transform(files, std::back_inserter(entries), &Kin::File::entry);
    Kin kin{std::move(files)};
    if (entries.size() < 2 || entries.size() > max_kin || has_series(kin, listing_)) return;
    if (seen_.insert(entries).second) found_.push_back(std::move(kin));
  }

  void add_by_key(std::uint32_t probe, const Files& namesakes) {
    if (namesakes.size() > max_namesakes) return;
    const std::vector<std::string_view> own = path_parts(folder_prefix(path(probe)));
    const std::string_view split = split_of_folders(path(probe));
    const auto is_cut_twice = [&](const Kin::File& file) {
      const std::string_view name = stem(path(file.entry));
      return file.key.begin() != name.begin() && file.key.end() != name.end();
    };
    const auto self = std::ranges::find(namesakes, probe, &Kin::File::entry);
    Files beside;
    std::map<std::size_t, std::map<std::string_view, Branch>> by_depth;
    for (const Kin::File& file : namesakes) {
      const std::vector<std::string_view> parts = path_parts(folder_prefix(path(file.entry)));
      if (is_cut_twice(file) && !is_cut_twice(*self)) continue;
      if (parts == own) {
        beside.push_back(file);
        continue;
      }
      const std::string_view other_split = split.empty() ? "" : split_of_folders(path(file.entry));
      if (!other_split.empty() && other_split != split) continue;
      const auto [ours, theirs] = std::ranges::mismatch(own, parts);
      const auto likeness = std::count_if(theirs, parts.end(), [&, further = ours](std::string_view part) {
        return std::find(further, own.end(), part) != own.end();
      });
      Branch& branch = by_depth[ours - own.begin()][theirs == parts.end() ? "" : *theirs];
      if (likeness > branch.likeness) branch = {likeness};
      if (likeness == branch.likeness) branch.files.push_back(file);
    }
    for (const auto& [depth, branches] : by_depth) {
      if (branches.size() > max_branches) continue;
      Files files = beside;
      for (const auto& [name, branch] : branches) {
        if (!has_series({branch.files}, listing_))
          files.insert(files.end(), branch.files.begin(), branch.files.end());
      }
      add(std::move(files));
    }
    add(std::move(beside));
  }

  // A folder for each sample, as in "case7/image.jpg" and "case7/mask.png".
  void add_whole_folder(std::uint32_t probe) {
    const FolderView folder(listing_, std::string(folder_prefix(path(probe))));
    if (folder.prefix().empty() || folder.last() - folder.first() > max_kin) return;
    Files files;
    for (const std::uint32_t entry : folder.files()) {
      // Bands come as TIFF or JPEG 2000. Other names such as "a.jpg" and "p7.jpg" are plain numbering.
      const Words words = name_words(stem(path(entry)));
      const bool is_numbered = words.size() == 2 && is_digits(words[1]) &&
                               !extension(path(entry)).starts_with("tif") && extension(path(entry)) != "jp2";
      if (stem(path(entry)).size() == 1 || is_numbered) return;
      files.push_back({entry, path_parts(folder_prefix(path(entry))).back()});
    }
    add(std::move(files));
  }

  const archive::Listing& listing_;
  std::unordered_map<std::string_view, Files> namesakes_;
  std::set<std::vector<std::uint32_t>> seen_;
  std::vector<Kin> found_;
};

}  // namespace

std::vector<Kin> find_kin(const archive::Listing& listing, std::optional<std::uint32_t> only) {
  return KinFinder(listing).run(only ? std::set{*only} : choose_probes(listing));
}

}  // namespace lumi_pack::layout
