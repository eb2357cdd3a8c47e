#include "layout/common/classes.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <memory>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/natural_order.hpp"
#include "layout/common/text_file.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_own_number = 100'000;  // A larger one is a name, such as that of a product.

void warn_of_numeric_order(Catalog& catalog) {
  const std::vector<std::string>& classes = catalog.schema.classes;
  const auto pair = std::ranges::adjacent_find(classes, std::greater(), natural_key);
  if (pair == classes.end()) return;
  catalog.warnings.push_back(
      fmt::format("classes are sorted as text, as by ImageFolder, so \"{}\" comes before \"{}\"; --classes "
                  "FILE sets the order",
                  pair[0], pair[1]));
}

}  // namespace

std::string folded_class(std::string_view name) {
  utf8proc_uint8_t* mapped = nullptr;
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
  const utf8proc_ssize_t bytes = utf8proc_map(io::as_bytes(name).data(), std::ssize(name), &mapped, options);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  std::string folded = bytes < 0 ? io::lower(name) : std::string(mapped, mapped + bytes);
  std::erase_if(folded, [](char letter) { return letter == ' ' || letter == '_'; });
  if (folded.size() > 1 && folded.ends_with('.')) folded.pop_back();
  return folded;
}

std::int32_t ClassNumbering::label(std::string_view name) {
  const auto [found, is_new] = labels_.try_emplace(io::composed(name), names_.size());
  if (is_new) names_.emplace_back(name);
  return found->second;
}

std::vector<std::int32_t> ClassNumbering::ranks() const {
  std::vector<std::string_view> sorted(names_.begin(), names_.end());
  std::ranges::sort(sorted);
  std::vector<std::int32_t> ranks;
  ranks.reserve(names_.size());
  for (const std::string_view name : names_)
    ranks.push_back(std::ranges::lower_bound(sorted, name) - sorted.begin());
  return ranks;
}

void ClassNumbering::finish(const std::vector<Sample*>& samples, const Request& request,
                            Catalog& catalog) const {
  std::vector<std::string>& classes = catalog.schema.classes;
  classes = request.classes;
  if (classes.empty()) {
    classes = names_;
    std::ranges::sort(classes);
    warn_of_numeric_order(catalog);
  }
  std::vector<std::int32_t> numbers(labels_.size(), -1);
  for (std::size_t number = 0; number < classes.size(); ++number) {
    const auto found = labels_.find(io::composed(classes[number]));
    if (found == labels_.end()) continue;
    if (numbers[found->second] >= 0) {
      throw UsageError(fmt::format("{}: lists \"{}\" twice", request.options.classes.string(), found->first));
    }
    numbers[found->second] = number;
  }

  for (Sample* sample : samples) {
    if (sample->label < 0) continue;
    if (numbers[sample->label] < 0) {
      throw UnlistedClass(fmt::format("{}: does not list \"{}\", the class of {}; give every class a line",
                                      request.options.classes.string(), names_[sample->label],
                                      catalog.listing.entries[sample->entry].name));
    }
    sample->label = numbers[sample->label];
  }
}

void refuse_equal_numbers(const std::set<std::string>& names, const Request& request) {
  std::map<int, std::string_view> spellings;
  for (const std::string& name : names) {
    const std::optional<int> number = is_digits(name) ? whole_number(name) : std::nullopt;
    if (!number || spellings.try_emplace(*number, name).second) continue;
    throw UsageError(
        fmt::format("{}: the classes {} and {} are the same number; spell them alike, or list all "
                    "classes with --classes FILE if they are two",
                    request.source.string(), excerpt(spellings[*number]), excerpt(name)));
  }
}

NamedClasses::NamedClasses(const std::set<std::string>& names, const Request& request, Catalog& catalog) {
  std::vector<std::string>& classes = catalog.schema.classes = request.classes;
  std::map<std::string, std::int32_t> places;
  for (std::size_t i = 0; i < classes.size(); ++i) places.try_emplace(io::composed(classes[i]), i);
  const auto is_listed = [&](const std::string& name) { return places.contains(io::composed(name)); };
  const auto is_number = [&](const std::string& name) {
    const std::optional<int> value = name.find(',') == std::string::npos ? whole_number(name) : std::nullopt;
    return value && *value < (classes.empty() ? max_own_number : classes.size());
  };
  if (!std::ranges::all_of(names, is_listed) && std::ranges::all_of(names, is_number)) {
    if (classes.empty()) refuse_equal_numbers(names, request);
    for (const std::string& name : names) {
      const std::int32_t number = numbers_[name] = whole_number(name).value_or(0);
      while (std::ssize(classes) <= number) classes.push_back(std::to_string(classes.size()));
    }
    return;
  }
  Tally near_twins;
  std::set<std::string> seen;
  for (const std::string& name : names) {
    if (!is_listed(name) && !request.classes.empty()) {
      throw UsageError(fmt::format("{}: does not list the class \"{}\"; give every class a line",
                                   request.options.classes.string(), name));
    }
    const auto [place, is_new] = places.try_emplace(io::composed(name), classes.size());
    if (is_new) classes.push_back(name);
    if (is_new && !seen.insert(io::lower(name)).second) near_twins.add(name);
    numbers_[name] = place->second;
  }
  near_twins.warn("a class of its own, though another differs only in letter case", "class", catalog);
}

void sort_by_folder(std::span<Sample> samples, const archive::Listing& listing) {
  const auto parent = [&](const Sample& sample) {
    const std::string_view prefix = folder_prefix(listing.entries[sample.entry].name);
    return prefix.substr(0, prefix.size() - 1);
  };
  if (!std::ranges::is_sorted(samples, {}, parent)) std::ranges::stable_sort(samples, {}, parent);
}

void name_numbered_classes(const Request& request, Catalog& catalog) {
  std::int32_t highest = -1;
  for (const Split& split : catalog.splits) {
    for (const Sample& sample : split.samples) highest = std::max(highest, sample.label);
  }
  if (highest >= max_classes) {
    throw DataError(fmt::format("{}: has the label {}, and the limit is {}", request.source.string(), highest,
                                io::count_text(max_classes, "class")));
  }
  std::vector<std::string>& classes = catalog.schema.classes;
  classes = request.classes;
  if (classes.empty()) {
    for (std::int32_t label = 0; label <= highest; ++label) classes.push_back(std::to_string(label));
  } else if (std::ssize(classes) <= highest) {
    throw UsageError(fmt::format("{}: lists {}, but the labels go from 0 to {}",
                                 request.options.classes.string(), io::count_text(classes.size(), "class"),
                                 highest));
  }
}

}  // namespace lumi_pack::layout
