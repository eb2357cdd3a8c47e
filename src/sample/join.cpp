#include "sample/join.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/messages/text.hpp"

namespace lumi_pack::sample {
namespace {

std::string label_meaning(const Field& field) {
  return field.own ? kind_of(field).meaning(field) : "the field " + field.name;
}

void add_class(Schema& into, const Schema& added, std::size_t number) {
  if (!into.class_names.empty() || !added.class_names.empty()) {
    if (into.class_names.empty()) into.class_names = into.classes;
    into.class_names.push_back((added.class_names.empty() ? added.classes : added.class_names).at(number));
  }
  const std::vector<std::int64_t>& added_ids = added.own().objects.category_ids;
  if (std::vector<std::int64_t>& ids = into.own().objects.category_ids; !ids.empty())
    ids.push_back(added_ids.empty() ? -1 : added_ids.at(number));
  into.classes.push_back(added.classes[number]);
}

// Folders named 0 and 1 are names like any other, but these layouts hold numbers that stand for names.
void require_named(const Schema& numbered, const Schema& named) {
  const bool holds_numbers =
      numbered.layout == "written" || numbered.layout == "webdataset" || numbered.layout == "table";
  if (!holds_numbers || numbered.classes.empty() || named.classes.empty() ||
      !are_numbered(numbered.classes) ||
      std::ranges::find_first_of(named.classes, numbered.classes) != named.classes.end())
    return;
  throw UsageError(
      fmt::format("the classes of one are bare numbers, and those of the other have names such as \"{}\"; "
                  "say what the numbers mean with --classes FILE, or classes=, when they are packed",
                  named.classes[0]));
}

}  // namespace

bool are_numbered(const std::vector<std::string>& classes) {
  std::size_t number = 0;
  return std::ranges::all_of(classes, [&](const auto& name) { return name == std::to_string(number++); });
}

void require_same_label(const Field& first, const Field& second) {
  if (label_meaning(first) == label_meaning(second)) return;
  throw UsageError(fmt::format("the labels of one are {}, and of the other {}", label_meaning(first),
                               label_meaning(second)));
}

bool can_join(const Field& first, const Field& second) {
  return is_same_field(first, second) && first.beside == second.beside &&
         kind_of(first).meaning(first) == kind_of(second).meaning(second);
}

bool is_multi_hot(const Schema& schema) {
  const Field& label = schema.fields[schema.label];
  return !label.own && label.length > 0 && label.length == std::ssize(schema.classes);
}

ClassNumbers join_classes(Schema& into, const Schema& added) {
  require_named(into, added);
  require_named(added, into);
  if (is_multi_hot(into) && !added.classes.empty() &&
      !std::ranges::equal(into.classes, added.classes, {}, io::composed, io::composed)) {
    throw UsageError(
        fmt::format("each number of {} stands for a class, so both need the same classes in the same order; "
                    "give the tables the same columns, or list the classes with --classes",
                    into.fields[into.label].name));
  }
  const std::size_t known = into.classes.size();
  std::multimap<std::string, std::int32_t> by_name;
  for (std::size_t number = 0; number < known; ++number)
    by_name.emplace(io::composed(into.classes[number]), number);

  ClassNumbers numbers;
  for (std::size_t number = 0; number < added.classes.size(); ++number) {
    const std::string name = io::composed(added.classes[number]);
    if (number < known && io::composed(into.classes[number]) == name) {
      numbers.push_back(number);
    } else if (by_name.count(name) > 1) {
      throw UsageError(fmt::format("several classes are named \"{}\", so names cannot match them", name));
    } else if (const auto found = by_name.find(name); found != by_name.end()) {
      numbers.push_back(found->second);
    } else {
      numbers.push_back(into.classes.size());
      add_class(into, added, number);
    }
    if (!kind_of(into.own()).can_renumber() && static_cast<std::size_t>(numbers.back()) != number) {
      throw UsageError(fmt::format("the number {} in a mask means \"{}\" in one and \"{}\" in the other",
                                   number, into.classes.at(number), name));
    }
  }
  return numbers;
}

}  // namespace lumi_pack::sample
