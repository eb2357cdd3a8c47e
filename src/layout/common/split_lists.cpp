// Lists come in *families*: those of one folder whose names differ only in the split, as "train1.txt" and
// "test1.txt" do. The plainest family that has a training list is read, and with it every family that is
// about other pictures or only holds some out. So VOC's "bicycle_train.txt" yields to "train.txt", and ten
// folds are a question.
#include "layout/common/split_lists.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "layout/common/name_words.hpp"
#include "layout/common/split_folders.hpp"
#include "layout/common/text_file.hpp"
#include "layout/question.hpp"
#include "layout/read/yolo/paths.hpp"
#include "layout/read/yolo/search.hpp"
#include "layout/training_split.hpp"

namespace lumi_pack::layout {
namespace {

// More files than this that are named for a split belong to single pictures.
constexpr std::size_t max_split_lists = 500;

std::string_view last_cell(std::string_view line) {
  return unquoted(line.substr(line.find_last_of(" \t,;") + 1));
}

// What a line calls its picture. A label or a mask may follow that, and a row number may stand before it.
std::string_view written_picture(std::string_view line, const PictureFinder& finder) {
  const auto [first, rest] = first_cell(line);
  if (may_be_picture(first) && finder.knows(first)) return first;
  const std::string_view second = first_cell(rest).first;
  if (is_digits(first) && may_be_picture(second)) return second;
  if (finder.knows(unquoted(line))) return unquoted(line);
  const std::string_view all_but_last = unquoted(line.substr(0, line.find_last_of(" \t,;")));
  if (finder.knows(all_but_last)) return all_but_last;
  const bool is_row_of_numbers = is_digits(first) && second.find('.') != std::string_view::npos;
  return is_row_of_numbers ? line : first;
}

// CUB and its kin number their pictures in "images.txt", and use those numbers in the files beside it.
std::unordered_map<std::string, std::string> numbered_pictures(const LabelFile& file,
                                                               const Catalog& catalog) {
  std::unordered_map<std::string, std::string> paths;
  const auto index = FolderView(catalog.listing, std::string(file.home())).file("images.txt");
  if (!file.entry || !index || index == file.entry) return paths;
  const TextFile text(catalog, *index, max_list_bytes);
  for (const Line& line : text.lines()) {
    const auto [number, path] = first_cell(line.text);
    if (is_digits(number) && may_be_picture(path)) paths.emplace(number, trimmed(path));
  }
  return paths;
}

bool may_be_split_list(std::string_view path) {
  return extension(path) == "txt" && !LabelFile{std::string(path)}.split().empty();
}

Words words_of_family(std::string_view path) {
  Words words = name_words(stem(path));
  std::erase_if(words, [](const std::string& word) {
    return !split_of_word(word).empty() || is_image_word(word) ||
           is_one_of(word, {"list", "file", "files", "split", "autosplit", "set", "ids", "names"});
  });
  return words;
}

struct ListFamily {
  std::vector<LabelFile> files;
  std::pair<bool, std::size_t> rank;  // Whether its names say more than the split, and how deep it lies.
  std::vector<SplitList> lists;

  [[nodiscard]] bool has_training() const {
    return std::ranges::any_of(files, is_training_split, &LabelFile::split);
  }
};

std::vector<ListFamily> list_families(const std::vector<std::uint32_t>& entries, const Catalog& catalog) {
  std::map<std::pair<std::string_view, Words>, ListFamily> by_name;
  for (const std::uint32_t entry : entries) {
    const io::ThinString& name = catalog.listing.entries[entry].name;
    const Words words = words_of_family(name);
    ListFamily& family = by_name[{folder_prefix(name), words}];
    family.files.push_back({name, entry});
    family.rank = {!words.empty(), std::ranges::count(name.view(), '/')};
  }
  std::vector<ListFamily> families;
  families.reserve(by_name.size());
  for (auto& [name, family] : by_name) families.push_back(std::move(family));
  std::ranges::stable_sort(families, {}, &ListFamily::rank);
  return families;
}

// Returns whether any of its files is a list of these pictures.
bool read_list_family(ListFamily& family, const PictureFinder& finder, const Catalog& catalog) {
  const bool is_plain = !family.rank.first;
  try {
    for (const LabelFile& file : family.files)
      family.lists.push_back(read_split_list(std::string(file.split()), file, "", finder, catalog));
  } catch (const DataError&) {
    if (is_plain) throw;
    return false;
  }
  return std::ranges::any_of(family.lists, [&](const SplitList& list) {
    return !list.pictures.empty() && (is_plain || list.pictures.size() >= list.problems.size());
  });
}

[[noreturn]] void ask_for_family(const ListFamily& one, const ListFamily& other, const Request& request) {
  std::vector<LayoutOptions> answers;
  for (const ListFamily* family : {&one, &other}) {
    LayoutOptions& answer = answers.emplace_back(request.options);
    for (const SplitList& list : family->lists) answer.splits.push_back(list.split + '=' + list.file);
  }
  throw Question(fmt::format("{}: {} and {} split its pictures in different ways", request.source.string(),
                             one.files[0].name, other.files[0].name),
                 std::move(answers));
}

std::vector<ListFamily> choose_families(std::vector<ListFamily> families, const Request& request,
                                        const PictureFinder& finder, const Catalog& catalog) {
  std::vector<ListFamily> chosen;
  std::vector<int> owners(catalog.listing.entries.size(), -1);
  std::vector<bool> held_out(owners.size());
  for (ListFamily& family : families) {
    const bool yields =
        !chosen.empty() && chosen[0].has_training() && chosen[0].rank.first < family.rank.first;
    if ((yields && family.has_training()) || !read_list_family(family, finder, catalog)) continue;
    int rival = -1;
    bool holds_out_more = false;
    for (const SplitList& list : family.lists) {
      for (const std::uint32_t picture : list.pictures) {
        rival = std::max(rival, owners[picture]);
        holds_out_more |= !held_out[picture];
      }
    }
    const bool competes = rival >= 0 && family.has_training() && chosen[rival].has_training();
    if (competes && chosen[rival].rank == family.rank) {
      if (request.options.splits.empty()) ask_for_family(chosen[rival], family, request);
      return {};
    }
    if (competes || !holds_out_more) continue;
    for (const SplitList& list : family.lists) {
      for (const std::uint32_t picture : list.pictures) {
        owners[picture] = static_cast<int>(chosen.size());
        if (!is_training_split(list.split)) held_out[picture] = true;
      }
    }
    chosen.push_back(std::move(family));
  }
  return chosen;
}

}  // namespace

bool is_split_list(std::string_view path) { return may_be_split_list(path) && words_of_family(path).empty(); }

SplitList read_split_list(std::string split, const LabelFile& file, std::string_view value,
                          const PictureFinder& finder, const Catalog& catalog) {
  const TextFile text(file.name, file.read(catalog, max_list_bytes));
  const auto numbered = numbered_pictures(file, catalog);
  SplitList list{std::move(split), file.name};
  std::vector<bool> seen(catalog.listing.entries.size());
  for (const Line& line : text.lines()) {
    if (!value.empty() && last_cell(line.text) != value) continue;
    const auto known =
        numbered.empty() ? numbered.end() : numbered.find(std::string(first_cell(line.text).first));
    const std::string_view written =
        known != numbered.end() ? known->second : written_picture(line.text, finder);
    const PictureFinder::Match match = finder.find(written, file.home(), list.split);
    const std::vector<std::uint32_t> pictures =
        match.entry ? std::vector{*match.entry} : finder.in_folder(written);
    for (const std::uint32_t picture : pictures) {
      if (!seen[picture]) list.pictures.push_back(picture);
      seen[picture] = true;
    }
    const bool is_header = line.number == 1 && extension(file.name) != "txt" && !may_be_picture(written);
    if (pictures.empty() && !line.text.starts_with('#') && !is_header)
      list.problems.push_back(
          {text.place(line.number), fmt::format("{} {}", excerpt(line.text), match.fault)});
  }
  return list;
}

std::vector<SplitList> find_split_lists(const Request& request, std::string_view preferred,
                                        const std::function<const PictureFinder&()>& finder,
                                        Catalog& catalog) {
  std::vector<std::uint32_t> files = shallowest_first(catalog.listing, may_be_split_list);
  if (files.empty()) return {};
  const auto name_of = [&](std::uint32_t entry) -> auto& { return catalog.listing.entries[entry].name; };
  const std::set<std::uint32_t> read(catalog.label_files.begin(), catalog.label_files.end());
  std::erase_if(files, [&](std::uint32_t entry) {
    return read.contains(entry) || (!is_split_list(name_of(entry)) && finder().knows(stem(name_of(entry))));
  });
  if (files.size() > max_split_lists)
    std::erase_if(files, [&](std::uint32_t entry) { return !is_split_list(name_of(entry)); });
  const std::vector<std::uint32_t> all = files;
  const auto is_elsewhere = [&](std::uint32_t entry) {
    return preferred.empty() || !is_under(name_of(entry), preferred);
  };
  if (!std::ranges::all_of(files, is_elsewhere)) std::erase_if(files, is_elsewhere);

  std::vector<SplitList> lists;
  for (ListFamily& family : choose_families(list_families(files, catalog), request, finder(), catalog))
    std::ranges::move(family.lists, std::back_inserter(lists));
  if (!lists.empty() || !request.options.splits.empty())
    std::ranges::copy(all, std::back_inserter(catalog.label_files));

  std::vector<std::string_view> names;
  names.reserve(lists.size());
  for (const SplitList& list : lists) names.push_back(stem(list.file));
  const std::vector<std::string> splits = splits_of_names(names);
  const bool has_parts = std::ranges::count(splits, "train") + std::ranges::count(splits, "val") > 0;
  for (std::size_t i = 0; i < lists.size(); ++i)
    lists[i].split = splits[i] == "trainval" && !has_parts ? "train" : splits[i];
  return lists;
}

}  // namespace lumi_pack::layout
