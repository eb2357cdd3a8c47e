#include "layout/common/label_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "io/local/paths.hpp"
#include "io/messages/text.hpp"
#include "io/storage/storage.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/split_folders.hpp"
#include "layout/question.hpp"
#include "layout/read/yolo/search.hpp"

namespace lumi_pack::layout {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t head_bytes = 256 << 10;
constexpr std::size_t max_label_files = 100'000;

// Its words, with any split as the same one.
Words family_of(std::string_view path) {
  Words words = name_words(file_name(path));
  std::ranges::replace_if(
      words, [](const std::string& word) { return !is_one_of(split_of_word(word), {"", "trainval"}); }, "");
  return words;
}

std::vector<LabelFile> named_family(const Request& request, const Catalog& catalog) {
  const fs::path& given = request.options.labels;
  const std::optional<std::string> inner = labels_in_source(request, catalog);
  std::vector<LabelFile> beside;
  if (inner) {
    const FolderView folder(catalog.listing, std::string(folder_prefix(*inner)));
    for (const std::uint32_t entry : folder.files()) beside.push_back({folder.path(entry), entry});
  } else {
    for (const std::string& name : io::names_in(fs::absolute(given).parent_path()))
      beside.push_back({given.parent_path() / name});
  }
  const LabelFile own{inner.value_or(given.string())};
  std::erase_if(beside, [&, family = family_of(own.name)](const LabelFile& file) {
    return file_name(file.name) != file_name(own.name) &&
           (file.split() == own.split() || family_of(file.name) != family);
  });
  return beside;
}

// Gives "test_a.csv" and "test_b.csv" splits of their own. Without a training file to compare with, what
// stands before the split's word is taken for the task, as in "captions_val2017".
std::vector<LabelFile> with_own_splits(std::vector<LabelFile> files) {
  const bool has_training = std::ranges::count(files, "train", &LabelFile::split) > 0;
  std::vector<std::string> telling;
  for (const LabelFile& file : files) {
    Words words = name_words(stem(file.name));
    const auto is_split_word = [](const std::string& word) { return !split_of_word(word).empty(); };
    if (!has_training) words.erase(words.begin(), std::ranges::find_if(words, is_split_word));
    telling.push_back(file.split().empty() ? "" : fmt::to_string(fmt::join(words, "_")));
  }
  const std::vector<std::string> splits =
      splits_of_names(std::vector<std::string_view>(telling.begin(), telling.end()));
  for (std::size_t i = 0; i < files.size(); ++i) files[i].own_split = splits[i];
  return files;
}

}  // namespace

std::string_view LabelFile::split() const {
  if (!own_split.empty()) return own_split;
  // CelebA's "list_eval_partition" is about all splits.
  return name.find("partition", folder_prefix(name).size()) == std::string::npos ? split_of_name(stem(name))
                                                                                 : "";
}

void LabelFile::stream(const Catalog& catalog, std::uint64_t limit_bytes, const io::Sink& sink) const {
  const auto file = entry ? nullptr : io::Location(name).open();
  const std::uint64_t size = entry ? catalog.listing.entries[*entry].size : file->size();
  if (size > limit_bytes) {
    throw DataError(fmt::format("{}: is {}, and the limit for such a file is {}", name, io::size_text(size),
                                io::size_text(limit_bytes)));
  }
  entry ? catalog.tree->stream(catalog.listing.entries[*entry], sink) : file->stream(0, size, sink);
}

io::Bytes LabelFile::read(const Catalog& catalog, std::uint64_t limit_bytes) const {
  io::Bytes bytes;
  stream(catalog, limit_bytes,
         [&](io::ByteSpan piece) { bytes.insert(bytes.end(), piece.begin(), piece.end()); });
  return bytes;
}

std::string LabelFile::head(const Catalog& catalog) const {
  if (!entry) return std::string(io::as_text(io::Location(name).open()->head(head_bytes)));
  struct Enough {};
  std::string text;
  try {
    catalog.tree->stream(catalog.listing.entries[*entry], [&](io::ByteSpan piece) {
      text += io::as_text(piece).substr(0, head_bytes - text.size());
      if (text.size() == head_bytes) throw Enough{};
    });
  } catch (const Enough&) {
    return text;
  }
  return text;
}

std::optional<std::string> labels_in_source(const Request& request, const Catalog& catalog) {
  const fs::path& given = request.options.labels;
  const FolderView top(catalog.listing);
  const auto find = [&](const fs::path& path) -> std::optional<std::string> {
    const std::string name = (path / "").lexically_normal().parent_path();
    if (const auto entry = top.file(name)) return top.path(*entry);
    const FolderView folder = top.folder(name);
    if (name.empty() || !folder.has_files()) return std::nullopt;
    return folder.prefix().substr(0, folder.prefix().size() - 1);
  };
  if (io::present(given)) return find(io::resolved(given).lexically_relative(io::resolved(request.source)));
  if (auto inner = find(given)) return inner;
  throw UsageError(
      fmt::format("{}: is neither a file nor a name in {}", given.string(), request.source.string()));
}

std::vector<LabelFile> find_label_files(const Request& request, Clues& clues, const Catalog& catalog,
                                        bool (*wanted)(std::string_view)) {
  std::vector<LabelFile> files;
  if (!request.options.labels.empty()) {
    files = named_family(request, catalog);
    std::erase_if(files, [&](const LabelFile& file) { return !wanted(file.name); });
    return with_own_splits(std::move(files));
  }
  for (const std::uint32_t entry : shallowest_first(catalog.listing, wanted)) {
    const LabelFile file{catalog.listing.entries[entry].name, entry};
    const bool of_one_picture =
        clues.pictures().knows(stem(file.name)) && split_of_word(stem(file.name)).empty();
    if (!of_one_picture) files.push_back(file);
    if (files.size() <= max_label_files) continue;
    throw DataError(
        fmt::format("{}: is past the limit of {} files that may label several pictures; --labels names one",
                    file.name, io::count_text(max_label_files)));
  }
  return with_own_splits(std::move(files));
}

std::vector<bool> settle_claims(const std::vector<Claim>& claims, const Request& request, Catalog& catalog) {
  const auto rank = [&](std::size_t i) {
    return std::pair(claims[i].merit, !claims[i].file->split().empty());
  };
  std::vector<std::size_t> order(claims.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t i) { return std::pair(rank(i), claims[i].pictures.size()); });

  std::vector<std::string_view> roles;
  roles.reserve(claims.size());
  for (const Claim& claim : claims) roles.push_back(split_of_name(claim.file->split()));
  std::vector<bool> chosen(claims.size());
  std::vector<int> owners(claims.size() > 1 ? catalog.listing.entries.size() : 0, -1);
  if (claims.size() == 1) return {true};
  for (const std::size_t i : order) {
    const Claim& claim = claims[i];
    std::size_t taken = 0;
    int owner = -1;
    for (const std::uint32_t picture : claim.pictures) {
      if (owners[picture] < 0) continue;
      const std::string_view other_split = roles[owners[picture]];
      if (!other_split.empty() && !roles[i].empty() && other_split != roles[i]) continue;
      owner = owners[picture];
      ++taken;
    }
    if (taken == 0) {
      chosen[i] = true;
      for (const std::uint32_t picture : claim.pictures) owners[picture] = static_cast<int>(i);
    } else if (rank(i) == rank(owner) && 2 * taken >= claims[owner].pictures.size()) {
      std::vector<LayoutOptions> answers(2, request.options);
      answers[0].labels = claims[owner].file->name;
      answers[1].labels = claim.file->name;
      throw Question(fmt::format("{}: both {} and {} label its pictures", request.source.string(),
                                 claims[owner].file->name, claim.file->name),
                     std::move(answers));
    } else {
      catalog.warnings.push_back(fmt::format("passed over {} for {}; --labels FILE reads it",
                                             claim.file->name, claims[owner].file->name));
    }
  }
  return chosen;
}

}  // namespace lumi_pack::layout
