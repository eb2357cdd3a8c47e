#include "layout/propose/shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/picture_finder.hpp"
#include "layout/read/description/description.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_folder_holes = 8;

bool is_word_letter(char letter) { return (letter & 0x80) != 0 || std::isalnum(letter) != 0; }

bool has_word_at(std::string_view text, std::size_t at, std::string_view word) {
  const std::size_t end = at + word.size();
  return !word.empty() && text.substr(at).starts_with(word) && (at == 0 || !is_word_letter(text[at - 1])) &&
         (end == text.size() || !is_word_letter(text[end]));
}

bool has_word(std::string_view text, std::string_view word) {
  for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (has_word_at(text, at, word)) return true;
  }
  return false;
}

// The innermost folder that is named for a split, if any.
std::string_view split_part(std::string_view path) {
  std::string_view found;
  for (const std::string_view part : path_parts(folder_prefix(path))) {
    if (!split_of_name(part).empty()) found = part;
  }
  return found;
}

std::string_view split_word_in(std::string_view name) {
  for (const std::string& word : name_words(name)) {
    if (!split_of_word(word).empty()) return name.substr(io::lower(name).find(word), word.size());
  }
  return name;
}

std::string folder_hole(std::size_t number) {
  return number == 0 ? "folder" : fmt::format("folder{}", number + 1);
}

// The runs of letters and digits outside the braces.
std::vector<std::string> spelt_pieces(std::string_view pattern) {
  std::vector<std::string> pieces(1);
  bool in_braces = false;
  for (const char letter : io::lower(pattern)) {
    in_braces = letter == '{' || (in_braces && letter != '}');
    if (!in_braces && is_word_letter(letter)) {
      pieces.back() += letter;
    } else if (!pieces.back().empty()) {
      pieces.emplace_back();
    }
  }
  std::erase(pieces, "");
  return pieces;
}

}  // namespace

KinShape::KinShape(Kin kin, const archive::Listing& listing) : kin_(std::move(kin)), listing_(&listing) {
  for (const std::string_view part : path_parts(folder_prefix(path(0)))) {
    const auto shares = [&](const Kin::File& file) {
      return has_word(folder_prefix(listing.entries[file.entry].name), part);
    };
    const bool is_other_hole = part == kin_.files[0].key || part == split_part(path(0));
    if (!is_other_hole && std::ranges::count(folders_, part) == 0 && std::ranges::all_of(kin_.files, shares))
      folders_.push_back(part);
  }
  if (folders_.size() > max_folder_holes) folders_.erase(folders_.begin(), folders_.end() - max_folder_holes);
}

const io::ThinString& KinShape::path(std::size_t file) const {
  return listing_->entries[kin_.files[file].entry].name;
}

std::string KinShape::with_holes(std::string_view text, std::string_view split, bool folder_as_label) const {
  std::string pattern;
  for (std::size_t at = 0; at < text.size();) {
    const auto folder =
        std::ranges::find_if(folders_, [&](std::string_view each) { return has_word_at(text, at, each); });
    if (text.data() + at == split.data() || has_word_at(text, at, split)) {
      pattern += "{split}";
      at += split.size();
    } else if (folder != folders_.end()) {
      const bool is_label = folder_as_label && folder + 1 == folders_.end();
      pattern += fmt::format("{{{}}}", is_label ? "label" : folder_hole(folder - folders_.begin()));
      at += folder->size();
    } else {
      pattern += literal_pattern(text.substr(at++, 1));
    }
  }
  return pattern;
}

std::string KinShape::stem_pattern(const Kin::File& file, bool folder_as_label) const {
  const std::string_view whole = listing_->entries[file.entry].name;
  // A folder such as "test_a" is the split if all roles have it, and otherwise only its word is.
  std::string_view split = has_split_ ? split_part(whole) : "";
  const auto has_same = [&](const Kin::File& other) {
    const std::string_view part = split_part(listing_->entries[other.entry].name);
    return part.empty() || part == split;
  };
  if (!split.empty() && (!std::ranges::all_of(kin_.files, has_same) || is_digits(name_words(split).back())))
    split = split_word_in(split);

  std::string pattern;
  for (const std::string_view part : path_parts(folder_prefix(whole)))
    pattern += (part == file.key ? "{id}" : with_holes(part, split, folder_as_label)) + '/';
  const std::string_view name = stem(whole);
  if (file.key.data() < name.data()) return pattern + with_holes(name, split, folder_as_label);

  std::string id = "{id}";
  const std::size_t first_break = file.key.find_first_of("_-");
  if (has_split_ && split_part(whole).empty() && first_break != std::string_view::npos &&
      is_split_name(file.key.substr(0, first_break)))
    id = fmt::format("{{split}}{}{{id}}", file.key[first_break]);
  const std::size_t start = file.key.data() - name.data();
  return pattern + with_holes(name.substr(0, start), split, folder_as_label) + id +
         with_holes(name.substr(start + file.key.size()), split, folder_as_label);
}

std::vector<std::string> KinShape::stems(bool folder_as_label) const {
  std::vector<std::string> patterns;
  patterns.reserve(kin_.files.size());
  for (const Kin::File& file : kin_.files) patterns.push_back(stem_pattern(file, folder_as_label));
  return patterns;
}

std::vector<std::string> KinShape::role(std::size_t file) const {
  std::vector<std::vector<std::string>> all;
  std::ranges::transform(stems(), std::back_inserter(all), spelt_pieces);
  std::vector<std::string> own;
  for (const std::string& piece : all[file]) {
    const auto has = [&](const auto& pieces) { return std::ranges::count(pieces, piece) > 0; };
    if (!has(own) && !std::ranges::all_of(all, has)) own.push_back(piece);
  }
  return own;
}

// Other pictures of a role may have other endings, unless the ending is what tells the roles apart.
std::string KinShape::open_ending(std::size_t file) const {
  const std::string own = extension(path(file));
  const std::vector<std::string> patterns = stems();
  bool has_twin = false;
  for (std::size_t other = 0; other < patterns.size(); ++other)
    has_twin |= other != file && patterns[other] == patterns[file] && may_be_picture(path(other));
  if (own.empty()) return "";
  if (has_twin || !may_be_picture(path(file))) return '.' + literal_pattern(own);
  return fmt::format(".{{{},jpg,jpeg,png,bmp,webp,tif,tiff}}", own);
}

KinShape::Reach KinShape::reach(std::size_t first) {
  const std::size_t count = kin_.files.size();
  const auto role_of = [&](std::size_t part) { return (first + part) % count; };
  const std::vector<std::string> patterns = stems();
  Match match;
  for (std::size_t part = 0; part < count; ++part)
    match.push_back(fmt::format("role{}={}{}", part, patterns[role_of(part)], open_ending(role_of(part))));
  const Description description(match);

  Reach reach{0, std::vector<std::uint64_t>(count), std::vector<bool>(count)};
  std::vector<std::set<std::string>> values(description.names().size());
  std::vector<std::set<std::string>> endings(count);
  description.join(*listing_, [&](const Description::Joined& sample) {
    ++reach.samples;
    for (std::size_t name = 0; name < values.size(); ++name) {
      if (description.names()[name] != "id") values[name].insert(sample.values[name]);
    }
    for (std::size_t part = 0; part < count; ++part) {
      const std::size_t role = role_of(part);
      if (sample.files[part]) {
        ++reach.files[role];
        endings[role].insert(extension(listing_->entries[*sample.files[part]].name));
      } else if (!reach.is_lacked[role]) {
        reach.is_lacked[role] = split_of_folders(listing_->entries[*sample.files[0]].name) != "test";
      }
    }
  });
  for (const std::set<std::string>& seen : endings) {
    const bool has_none = seen.empty() || seen.begin()->empty();
    reach.endings.push_back(has_none ? "" : '.' + choice_pattern("", {seen.begin(), seen.end()}));
  }

  const auto values_of = [&](const std::string& name) {
    const std::optional<std::size_t> place = description.place_of(name);
    return place ? values[*place] : std::set<std::string>();
  };
  std::vector<std::string_view> varying;
  for (std::size_t i = 0; i < folders_.size(); ++i) {
    const std::set<std::string> names = values_of(folder_hole(i));
    if (names.size() < 2) continue;
    varying.push_back(folders_[i]);
    // Numbered folders hold patients, scenes or shards.
    const auto is_numbered = [](const std::string& name) { return std::isdigit(name.back() & 0x7f) != 0; };
    reach.folders_may_be_classes = !std::ranges::all_of(names, is_numbered) && names.size() < reach.samples;
    const std::string_view above(path(0).data(), folders_[i].data() + folders_[i].size());
    reach.classes_lie_above = std::ranges::all_of(kin_.files, [&](const Kin::File& file) {
      return listing_->entries[file.entry].name.starts_with(above);
    });
  }
  folders_ = std::move(varying);
  has_split_ = values_of("split").size() > 1;
  return reach;
}

}  // namespace lumi_pack::layout
