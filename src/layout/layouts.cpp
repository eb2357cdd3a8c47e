#include "layout/layouts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"

namespace lumi_pack::layout {

std::string split_name(std::string_view name) {
  const std::string lower = io::lower(name);
  if (lower == "valid" || lower == "validation") return "val";
  return std::ranges::find(usual_splits, lower) != usual_splits.end() ? lower : std::string(name);
}

bool is_split_name(std::string_view name) {
  return std::ranges::find(usual_splits, split_name(name)) != usual_splits.end();
}

bool is_wnid(std::string_view name) {
  return name.size() == 9 && name[0] == 'n' &&
         name.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

Split& split_named(std::string_view name, Catalog& catalog) {
  const auto found = std::ranges::find(catalog.splits, name, &Split::name);
  return found != catalog.splits.end() ? *found : catalog.splits.emplace_back(Split{std::string(name)});
}

void warn_of_other_pictures(Catalog& catalog) {
  const FolderView top(catalog.listing);
  std::vector<bool> known(top.last());
  for (const Split& split : catalog.splits) {
    for (const Sample& sample : split.samples) known[sample.entry] = true;
  }
  for (const Problem& problem : catalog.problems) {
    if (const auto entry = top.file(problem.file)) known[*entry] = true;
  }
  Tally outside;
  Tally odd_ending;
  for (std::uint32_t entry = 0; entry < top.last(); ++entry) {
    if (known[entry]) continue;
    const std::string ending = extension(top.path(entry));
    if (is_picture(top.path(entry))) outside.add(top.path(entry));
    if (ending == "gif" || ending == "jfif" || ending == "jpe") odd_ending.add(top.path(entry));
  }
  outside.warn("stored, but in no split", "picture", catalog);
  odd_ending.warn("stored, but no sample, as ImageFolder and Ultralytics skip this ending", "file", catalog);
}

void Tally::add(std::string_view example, std::uint64_t more) {
  if (count == 0) first = example;
  count += more;
}

void Tally::warn(std::string_view what, std::string_view noun, Catalog& catalog) const {
  if (count == 0) return;
  catalog.warnings.push_back(
      count == 1 ? fmt::format("{}: {}", what, first)
                 : fmt::format("{}: {}, such as {}", what, io::count_text(count, noun), first));
}

}  // namespace lumi_pack::layout
