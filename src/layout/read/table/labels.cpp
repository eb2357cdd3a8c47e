#include "layout/read/table/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/messages/text.hpp"
#include "layout/common/classes.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/values.hpp"
#include "layout/read/table/json_cells.hpp"
#include "layout/read/table/types.hpp"

namespace lumi_pack::layout {
namespace {

using Names = std::vector<std::string>;

constexpr std::uint64_t max_flags = 1'000'000'000;

// Adds the field that is the label. `flags(i)` gives a number for each class, or none for an unlabelled
// sample.
template <class Flags>
void add_multi_hot(std::span<Sample> samples, Catalog& catalog, Flags flags) {
  Schema& schema = catalog.schema;
  if (samples.size() * schema.classes.size() > max_flags) {
    throw DataError(fmt::format("{} with {} each are past the limit of {} numbers",
                                io::count_text(samples.size(), "picture"),
                                io::count_text(schema.classes.size(), "class"), io::count_text(max_flags)));
  }
  std::string name = "multi_hot";
  while (schema.find({name})) name += '_';
  schema.label = schema.add({name, FieldType::float32, static_cast<int>(schema.classes.size())});
  for (std::size_t i = 0; i < samples.size(); ++i)
    samples[i].set(schema.label, std::string(io::as_text(io::bytes_of<float>(flags(i)))));
}

Names split_at(const std::string& text, char separator) {
  Names names;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    if (const std::string_view name = trimmed(std::string_view(text).substr(start, end - start));
        !name.empty())
      names.emplace_back(name);
  }
  return names;
}

// What stands between several classes in one cell, or 0. The pieces must recur, as those of "Not sure" do
// not.
char tag_separator(const std::set<std::string>& values, bool is_plural) {
  for (const char separator : {'|', ';', ',', ' '}) {
    std::set<std::string> tags;
    std::size_t joined = 0;
    std::size_t of_others = 0;
    for (const std::string& value : values) {
      const Names pieces = split_at(value, separator);
      tags.insert(pieces.begin(), pieces.end());
      joined += pieces.size() > 1;
      of_others += pieces.size() > 1 && std::ranges::all_of(pieces, [&](const std::string& piece) {
                     return values.contains(piece) || is_digits(piece);
                   });
    }
    if (joined > 0 &&
        (separator == '|' || 2 * of_others > joined ||
         (is_plural && tags.size() <= values.size() && (of_others > 0 || tags.size() < values.size()))))
      return separator;
  }
  return 0;
}

bool is_prose(const std::set<std::string>& values, std::string_view column, std::size_t rows) {
  const auto is_caption = [](const std::string& word) {
    return is_one_of(word, {"text", "caption", "captions", "prompt", "description", "sentence", "txt"});
  };
  const auto sentences = std::ranges::count_if(
      values, [](const std::string& value) { return std::ranges::count(value, ' ') > 2; });
  return std::ranges::any_of(name_words(column), is_caption) ||
         (2 * sentences > std::ssize(values) && 2 * values.size() > rows);
}

// The classes that each record names. Nothing if the column holds something else.
std::optional<std::vector<Names>> names_in(const Sheet& sheet, std::size_t column, const Field& field,
                                           bool& several) {
  std::vector<Names> names;
  std::set<std::string> values;
  several = field.type == FieldType::json;
  if (field.length > 0) return std::nullopt;
  for (const Sheet::Record& record : sheet.records) {
    const Cell& cell = record.cells[column];
    Names& own = names.emplace_back();
    for (const Cell& item : items_of(cell).value_or(std::vector{cell})) {
      const std::optional<double> value =
          field.type == FieldType::text ? std::nullopt : number_in(item, sheet);
      if (item.kind == Cell::Kind::nested || (value && (*value != std::floor(*value) || *value < -1)))
        return std::nullopt;
      if (value && *value >= 0)
        own.push_back(is_digits(item.text) ? item.text : fmt::format("{:.0f}", *value));
      const std::string word = io::lower(item.text);
      if (is_numeric(field.type) && (word == "true" || word == "false"))
        own.push_back(word == "true" ? "True" : "False");
      if (!value && !is_numeric(field.type) && !item.text.empty()) own.push_back(item.text);
    }
    values.insert(own.begin(), own.end());
  }
  // Numbers that came as decimals are a measure, though all be whole, unless gaps made pandas write them so.
  const auto is_decimal = [&](const Sheet::Record& record) {
    return record.cells[column].text.find_first_of(".,") != std::string::npos;
  };
  if (field.type == FieldType::float64 && std::ranges::all_of(sheet.records, is_decimal) &&
      (squeezed(field.name) == "target" || column != find_class_column(sheet) ||
       extension(sheet.files[0].name) == "jsonl"))
    return std::nullopt;
  const std::string name = squeezed(field.name);
  const char separator =
      field.type == FieldType::text ? tag_separator(values, name.ends_with('s') && name != "class") : 0;
  if (!is_numeric(field.type) && is_prose(values, field.name,
                                          separator != 0 ? SIZE_MAX / 2
                                          : several      ? values.size()
                                                         : names.size()))
    return std::nullopt;
  several |= separator != 0;
  for (Names& own : names) own = separator != 0 && !own.empty() ? split_at(own[0], separator) : own;
  return names;
}

}  // namespace

std::string label_by_column(const Sheet& sheet, std::size_t column, std::span<Sample> samples,
                            const Request& request, Catalog& catalog) {
  const std::optional<std::size_t> place = catalog.schema.find({sheet.columns[column]});
  if (!place) return "";
  const Field* field = &catalog.schema.fields[*place];
  bool several = false;
  const std::optional<std::vector<Names>> names =
      field->beside ? std::nullopt : names_in(sheet, column, *field, several);
  if (!names) {
    catalog.schema.classes = request.classes;
    catalog.schema.label = *place;
    return "the field " + field->name;
  }
  std::set<std::string> distinct;
  for (const Names& own : *names) distinct.insert(own.begin(), own.end());
  if (distinct.empty()) return "";
  const NamedClasses classes(distinct, request, catalog);
  if (!several) {
    for (std::size_t i = 0; i < samples.size(); ++i)
      samples[i].label = (*names)[i].empty() ? -1 : classes[(*names)[i][0]];
    return "classes in the column " + sheet.columns[column];
  }
  // An empty cell means no class, but a table without the column says nothing.
  std::set<std::uint32_t> files;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (!(*names)[i].empty()) files.insert(sheet.records[i].file);
  }
  add_multi_hot(samples, catalog, [&](std::size_t i) {
    std::vector<float> flags(files.contains(sheet.records[i].file) ? catalog.schema.classes.size() : 0);
    for (const std::string& name : (*names)[i]) flags[classes[name]] = 1;
    return flags;
  });
  return "several classes a picture in the column " + sheet.columns[column];
}

std::string label_by_flags(const Sheet& sheet, std::span<Sample> samples, Catalog& catalog) {
  std::vector<std::size_t> columns;
  Names names;
  for (std::size_t i = 0; i < sheet.columns.size(); ++i) {
    const auto is_empty = [&](const Sheet::Record& record) { return record.cells[i] == Cell{}; };
    const auto is_flag = [&](const Sheet::Record& record) {
      const std::optional<double> value = number_in(record.cells[i], sheet);
      return is_empty(record) || value == 0 || value == 1;
    };
    const bool is_counter = sheet.columns[i].starts_with("column_") ||
                            is_one_of(squeezed(sheet.columns[i]), {"unnamed0", "index", "id", "fold"});
    if (sheet.names_pictures[i] || is_counter || std::ranges::all_of(sheet.records, is_empty) ||
        !std::ranges::all_of(sheet.records, is_flag))
      continue;
    columns.push_back(i);
    names.push_back(sheet.columns[i]);
  }
  if (columns.size() < 2) return "";
  catalog.schema.classes = names;
  add_multi_hot(samples, catalog, [&](std::size_t i) {
    std::vector<float> flags;
    bool any = false;
    for (const std::size_t column : columns) {
      const std::optional<double> value = number_in(sheet.records[i].cells[column], sheet);
      flags.push_back(static_cast<float>(value.value_or(0)));
      any |= value.has_value();
    }
    return any ? flags : std::vector<float>();
  });
  return io::count_text(columns.size(), "column") + " of 0 and 1";
}

}  // namespace lumi_pack::layout
