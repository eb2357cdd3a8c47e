#include "layout/read/drawings/class_labels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"
#include "layout/common/classes.hpp"
#include "layout/common/text_file.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::uint64_t max_multi_hot_numbers = 1'000'000'000;

using NumbersByName = std::map<std::string, std::int32_t>;

// "Cat" beside "cat" is nearly always a slip. Single letters are classes of their own in sets of characters.
void refuse_near_twins(const std::set<std::string>& written, const Request& request) {
  std::map<std::string, std::string> firsts;
  for (const std::string& name : written) {
    const std::string spelt = io::composed(name);
    const std::string& first = firsts.try_emplace(folded_class(spelt), spelt).first->second;
    const auto begins_character = [](char byte) { return (byte & 0xc0) != 0x80; };
    if (first == spelt || std::ranges::count_if(spelt, begins_character) == 1) continue;
    throw UsageError(
        fmt::format("{}: the classes {} and {} differ only in letter case, spaces or the like; spell them "
                    "alike, or list all "
                    "classes with --classes FILE if they are two",
                    request.source.string(), excerpt(first), excerpt(name)));
  }
}

NumbersByName undeclared_numbers(const std::set<std::string>& written, const Request& request,
                                 Catalog& catalog) {
  if (request.classes.empty()) refuse_near_twins(written, request);
  const NamedClasses classes(written, request, catalog);
  NumbersByName numbers;
  for (const std::string& name : written) numbers[name] = classes[name];
  return numbers;
}

NumbersByName numbers_by_place(const std::set<std::string>& written, const Names& declared,
                               const Request& request, Catalog& catalog) {
  NumbersByName numbers;
  std::set<std::string> names;
  for (const std::string& text : written) {
    const std::optional<int> number = whole_number(text);
    if (!number || *number >= std::ssize(declared)) {
      throw DataError(fmt::format("{}: has the class {}, but names only {}", request.source.string(),
                                  excerpt(text), io::count_text(declared.size(), "class")));
    }
    numbers[text] = *number;
    names.insert(declared[*number]);
  }
  catalog.schema.classes = declared;
  if (request.classes.empty()) return numbers;
  // --classes gives the same names another order, or else gives the numbers other names.
  const std::set<std::string> listed(request.classes.begin(), request.classes.end());
  if (!std::ranges::includes(listed, names)) return undeclared_numbers(written, request, catalog);
  const NumbersByName by_name = undeclared_numbers(names, request, catalog);
  for (auto& [text, number] : numbers) number = by_name.at(declared[number]);
  return numbers;
}

}  // namespace

NumbersByName number_classes(const std::set<std::string>& written, const DeclaredClasses& declared,
                             const Request& request, Catalog& catalog) {
  if (declared.by_number) return numbers_by_place(written, declared.names, request, catalog);
  if (declared.names.empty() || !request.classes.empty())
    return undeclared_numbers(written, request, catalog);
  NumbersByName numbers;
  NumbersByName places;
  Names& classes = catalog.schema.classes = {};
  const auto add = [&](const std::string& name) {
    const auto [place, is_new] = places.try_emplace(io::composed(name), classes.size());
    if (is_new) classes.push_back(name);
    numbers[name] = place->second;
  };
  std::ranges::for_each(declared.names, add);
  std::ranges::for_each(written, add);
  return numbers;
}

std::size_t add_unique_field(Field field, Catalog& catalog) {
  const auto is_namesake = [&](const Field& other) { return !other.own && other.name == field.name; };
  while (std::ranges::any_of(catalog.schema.fields, is_namesake)) field.name += '_';
  return catalog.schema.add(std::move(field));
}

std::size_t add_multi_hot(std::size_t samples, Catalog& catalog) {
  const std::size_t classes = catalog.schema.classes.size();
  if (samples * classes > max_multi_hot_numbers) {
    throw DataError(fmt::format("{} with {} each are past the limit of {} numbers",
                                io::count_text(samples, "picture"), io::count_text(classes, "class"),
                                io::count_text(max_multi_hot_numbers)));
  }
  return catalog.schema.label =
             add_unique_field({"multi_hot", FieldType::float32, static_cast<int>(classes)}, catalog);
}

void label_by_names(const std::vector<std::optional<Names>>& names, bool several,
                    const DeclaredClasses& declared, std::span<Sample> samples, const Request& request,
                    Catalog& catalog) {
  std::set<std::string> written;
  for (const std::optional<Names>& own : names) {
    if (own) written.insert(own->begin(), own->end());
  }
  const NumbersByName numbers = number_classes(written, declared, request, catalog);
  const std::size_t field = several ? add_multi_hot(samples.size(), catalog) : 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (!names[i]) continue;
    if (several) {
      std::vector<float> flags(catalog.schema.classes.size());
      for (const std::string& name : *names[i]) flags[numbers.at(name)] = 1;
      samples[i].set(field, std::string(io::as_text(io::bytes_of(flags))));
    } else if (!names[i]->empty()) {
      samples[i].label = numbers.at(names[i]->front());
    }
  }
}

}  // namespace lumi_pack::layout
