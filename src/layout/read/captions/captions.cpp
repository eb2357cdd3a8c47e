// A text file with a caption beside each picture, as diffusion trainers read them and img2dataset writes
// them.
#include <algorithm>

#include "layout/common/json.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/text_file.hpp"
#include "layout/read/drawings/sidecars.hpp"
#include "layout/read/webdataset/webdataset.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::uint64_t max_caption_bytes = 1 << 20;

// Labels of formats that nobody reads here are mostly numbers.
bool is_wording(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return letter == ',' || letter == ';'; }, ' ');
  const std::vector<std::string_view> all = words(text);
  const auto numbers =
      std::ranges::count_if(all, [](std::string_view word) { return number(word).has_value(); });
  return 2 * numbers < std::ssize(all) && !text.starts_with('{') && !text.starts_with('<');
}

std::optional<Sidecar> parse_caption(const std::string& name, io::ByteSpan bytes) {
  const TextFile file(name, bytes);
  const std::string_view caption = trimmed(file.text());
  return Sidecar{{.notes = {{"caption", json_string(caption)}}}, is_wording(std::string(caption))};
}

bool may_be_caption(std::string_view path) { return is_one_of(extension(path), {"txt", "caption"}); }

bool is_caption_of(const std::string& path, const std::string& picture) {
  const std::string_view folder = folder_prefix(path);
  const auto is_caption_word = [](const std::string& word) {
    return is_one_of(word, {"caption", "captions", "text", "texts", "prompts"});
  };
  return stem(path) == stem(picture) &&
         (folder == folder_prefix(picture) || std::ranges::any_of(name_words(folder), is_caption_word));
}

std::optional<Finding> read_captions(const Request& request, Clues& clues, Catalog& catalog) {
  const bool is_told = request.options.layout == captions_layout.name;
  if (!is_told && shows_webdataset(request, catalog)) return std::nullopt;
  const std::size_t files_before = catalog.label_files.size();
  std::optional<Drawings> drawings = read_sidecars(
      {captions_layout.name, may_be_caption, parse_caption, max_caption_bytes}, request, clues, catalog);
  if (!drawings) return std::nullopt;
  // Any text would pass for a caption, so only its name and place tell that it is one.
  std::erase_if(drawings->all, [&](const Drawing& drawing) {
    return !drawing.match.entry ||
           !(is_told || is_caption_of(drawing.place, catalog.listing.entries[*drawing.match.entry].name));
  });
  if (drawings->all.empty()) return std::nullopt;

  catalog.label_files.resize(files_before);
  const FolderView top(catalog.listing);
  for (Drawing& drawing : drawings->all) {
    catalog.label_files.push_back(top.file(drawing.place).value());
    if (const auto json = top.file(drawing.place.substr(0, drawing.place.rfind('.')) + ".json")) {
      drawing.files["json"] = *json;
      catalog.label_files.push_back(*json);
    }
  }
  drawings->sign = drawings->all[0].place + (drawings->all.size() > 1 ? " and its like" : "");
  drawings->tool = "captions";
  Finding finding = read_drawings(std::move(*drawings), request, clues, catalog);
  if (are_shards(clues.folders.schema.classes)) finding.weight = Finding::Weight::certain;
  return finding;
}

}  // namespace

const AnnotatedLayout captions_layout{"captions", read_captions};

}  // namespace lumi_pack::layout
