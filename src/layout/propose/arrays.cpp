#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "layout/common/name_words.hpp"
#include "layout/propose/folders.hpp"
#include "layout/read/description/pattern.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_array_fields = 12;

std::string array_field(std::string_view name) {
  const std::string field = squeezed(name);
  const bool is_free = is_field_name(field) && !is_one_of(field, {"id", "split", "band"});
  return is_free ? field : "array_" + field;
}

}  // namespace

std::vector<Match> describe_arrays(const archive::Listing& listing) {
  std::vector<std::string_view> files;
  std::set<std::string_view> folders;  // The names of those that hold arrays.
  std::set<std::string_view> stems;
  for (const archive::Entry& entry : listing.entries) {
    if (extension(entry.name) != "npy") continue;
    files.push_back(entry.name);
    const std::string_view prefix = folder_prefix(entry.name);
    folders.insert(file_name(prefix.substr(0, prefix.size() - 1)));
    stems.insert(stem(entry.name));
  }
  if (files.empty()) return {};
  Match fields;
  if (folders.size() == 1 && files.size() <= max_array_fields) {
    for (const std::string_view file : files)
      fields.push_back(array_field(stem(file)) + '=' + literal_pattern(file));
  } else if (folders.size() <= max_array_fields && stems.size() < files.size()) {
    const std::vector<std::string_view> parts = path_parts(folder_prefix(files[0]));
    const bool lie_in_splits = parts.size() > 1 && is_split_name(parts.end()[-2]);
    for (const std::string_view folder : folders) {
      fields.push_back(fmt::format("{}=**/{}{}/{{id}}.npy", array_field(folder),
                                   lie_in_splits ? "{split}/" : "", literal_pattern(folder)));
    }
  }
  return {fields, {"**/{label}/*.npy"}, {"**/*.npy"}};
}

}  // namespace lumi_pack::layout
