#include "layout/read/description/description.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "io/messages/text.hpp"
#include "layout/catalog.hpp"
#include "layout/common/picture_finder.hpp"

namespace lumi_pack::layout {
namespace {

bool uses_name(const Pattern& pattern, const std::string& name) {
  return std::ranges::count(pattern.names(), name) > 0;
}

// Takes "FIELD=" or "FIELD?=" from the front of `text`.
Description::Part take_field(std::string_view& text) {
  const std::size_t equals = text.find('=');
  std::string_view field = text.substr(0, equals);
  const bool is_optional = field.ends_with('?');
  field.remove_suffix(is_optional ? 1 : 0);
  if (equals == std::string_view::npos || !is_field_name(field)) return {};
  text.remove_prefix(equals + 1);
  return {std::string(field), is_optional};
}

}  // namespace

Description::Description(const std::vector<std::string>& match) {
  if (match.size() > max_patterns)
    throw UsageError(fmt::format("--match is past the limit of {} patterns", max_patterns));
  for (std::string_view text : match) {
    Part given = take_field(text);
    if (given.field.empty()) given.field = parts_.empty() ? "image" : parts_[0].field;
    const auto known = std::ranges::find(parts_, given.field, &Part::field);
    Part& part = known != parts_.end() ? *known : parts_.emplace_back(given);
    part.is_optional |= given.is_optional;
    for (const std::string& name : part.patterns.emplace_back(text).names()) {
      if (!place_of(name)) names_.push_back(name);
    }
  }
  for (const Part& part : parts_) {
    if (place_of(part.field))
      throw UsageError(fmt::format("--match has both {0}= and {{{0}}}; rename one of them", part.field));
    std::vector<std::size_t>& shared = shared_.emplace_back();
    for (std::size_t name = 0; name < names_.size(); ++name) {
      const auto uses = [&](const Pattern& pattern) { return uses_name(pattern, names_[name]); };
      if (std::ranges::all_of(part.patterns, uses) && std::ranges::any_of(parts_[0].patterns, uses))
        shared.push_back(name);
    }
    const bool is_one_file =
        part.patterns[0].names().empty() && part.patterns[0].text().find('*') == std::string::npos;
    if (shared.empty() && !is_one_file && &part != parts_.data()) {
      throw UsageError(fmt::format(
          "the pattern \"{}\" shares no name with \"{}\", so its files cannot find their samples; "
          "put {{id}} where both have the same text",
          part.patterns[0].text(), parts_[0].patterns[0].text()));
    }
  }
}

std::optional<std::size_t> Description::place_of(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) return std::nullopt;
  return found - names_.begin();
}

// A file that two fields match goes to the one that spells out more, as "{id}_mask.png" does beside
// "{id}.png". Where a pattern leaves the ending open and finds pictures, its other files are strays.
std::vector<std::vector<Description::Matched>> Description::files_by_part(
    const archive::Listing& listing) const {
  std::vector<std::vector<Matched>> files(parts_.size());
  std::vector<std::string> values;
  for (std::uint32_t entry = 0; entry < listing.entries.size(); ++entry) {
    const auto matches = [&](const Pattern& each) { return each.match(listing.entries[entry].name, values); };
    const Pattern* best = nullptr;
    std::size_t owner = 0;
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      const auto found = std::ranges::find_if(parts_[part].patterns, matches);
      if (found == parts_[part].patterns.end()) continue;
      if (best != nullptr && found->spelt_bytes() <= best->spelt_bytes()) continue;
      best = &*found;
      owner = part;
    }
    if (best != nullptr) files[owner].push_back({entry, best});
  }
  for (std::vector<Matched>& matched : files) {
    for (const auto is_wanted : {is_picture, may_be_picture}) {
      const auto wanted = [&](const Matched& file) { return is_wanted(listing.entries[file.entry].name); };
      if (std::ranges::none_of(matched, wanted)) continue;
      std::erase_if(matched,
                    [&](const Matched& file) { return !file.pattern->spells_ending() && !wanted(file); });
      break;
    }
  }
  return files;
}

// Fills in the values that are still empty.
void Description::capture(const Matched& file, const archive::Listing& listing,
                          std::vector<std::string>& values) const {
  std::vector<std::string> own;
  (void)file.pattern->match(listing.entries[file.entry].name, own);
  for (std::size_t i = 0; i < own.size(); ++i) {
    std::string& value = values[*place_of(file.pattern->names()[i])];
    if (value.empty()) value = std::move(own[i]);
  }
}

std::string Description::key_of(std::size_t part, const std::vector<std::string>& values) const {
  std::string key;
  for (const std::size_t name : shared_[part]) {
    key += names_[name] == "split" ? split_name(values[name]) : values[name];
    key += '\0';
  }
  return io::composed(key);
}

std::vector<std::vector<std::uint32_t>> Description::join(
    const archive::Listing& listing, const std::function<void(const Joined&)>& visit) const {
  const std::vector<std::vector<Matched>> files = files_by_part(listing);
  struct Fitting {
    Matched file;
    std::optional<std::uint32_t> rival;
    bool is_taken = false;
  };
  std::vector<std::unordered_map<std::string, Fitting>> partners(parts_.size());
  Joined sample;
  for (std::size_t part = 1; part < parts_.size(); ++part) {
    for (const Matched& file : files[part]) {
      sample.values.assign(names_.size(), "");
      capture(file, listing, sample.values);
      const auto [known, is_new] = partners[part].try_emplace(key_of(part, sample.values), Fitting{file});
      if (!is_new) known->second.rival = file.entry;
    }
  }
  for (const Matched& file : files[0]) {
    sample.values.assign(names_.size(), "");
    sample.files.assign(parts_.size(), std::nullopt);
    sample.files[0] = file.entry;
    sample.rival.reset();
    capture(file, listing, sample.values);
    for (std::size_t part = 1; part < parts_.size(); ++part) {
      const auto found = partners[part].find(key_of(part, sample.values));
      if (found == partners[part].end()) continue;
      Fitting& fitting = found->second;
      fitting.is_taken = true;
      sample.files[part] = fitting.file.entry;
      if (fitting.rival) sample.rival = fitting.rival;
      capture(fitting.file, listing, sample.values);
    }
    visit(sample);
  }
  std::vector<std::vector<std::uint32_t>> alone(parts_.size());
  for (std::size_t part = 1; part < parts_.size(); ++part) {
    for (const auto& [key, fitting] : partners[part]) {
      if (!fitting.is_taken) alone[part].push_back(fitting.file.entry);
    }
    std::ranges::sort(alone[part]);
  }
  return alone;
}

}  // namespace lumi_pack::layout
