#include "layout/read/table/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/values.hpp"
#include "layout/question.hpp"
#include "layout/read/drawings/class_labels.hpp"
#include "layout/read/table/json_cells.hpp"
#include "layout/read/table/types.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::string_view no_separator = "none";

Names split_at(std::string_view text, std::string_view separator) {
  Names names;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + separator.size()) {
    end = std::min(text.find(separator, start), text.size());
    if (const std::string_view name = trimmed(text.substr(start, end - start)); !name.empty())
      names.emplace_back(name);
  }
  return names;
}

// Long texts that seldom recur.
bool are_sentences(const std::set<std::string>& values, std::size_t uses) {
  const auto long_ones = std::ranges::count_if(
      values, [](const std::string& value) { return std::ranges::count(value, ' ') > 2; });
  return 2 * long_ones > std::ssize(values) && 2 * values.size() > uses;
}

// Whether these cells may be several classes each. The pieces must recur, as those of "Not sure" do not.
bool may_be_joined(const std::set<std::string>& values, std::string_view separator, bool is_plural) {
  std::set<std::string> all_pieces;
  std::size_t joined = 0;
  std::size_t made_of_values = 0;
  const auto is_value = [&](const std::string& piece) { return values.contains(piece) || is_digits(piece); };
  for (const std::string& value : values) {
    const Names pieces = split_at(value, separator);
    all_pieces.insert(pieces.begin(), pieces.end());
    if (pieces.size() < 2) continue;
    ++joined;
    // A space also stands within names such as "sea lion".
    made_of_values +=
        separator == " " ? std::ranges::all_of(pieces, is_value) : std::ranges::any_of(pieces, is_value);
  }
  if (joined == 0) return false;
  const bool pieces_recur =
      all_pieces.size() < values.size() || (all_pieces.size() == values.size() && made_of_values > 0);
  if (separator == "|" || separator == ";") return pieces_recur || !are_sentences(values, values.size());
  return 2 * made_of_values > joined || (is_plural && pieces_recur);
}

void ask_for_separator(const std::set<std::string>& values, const Sheet& sheet, std::size_t column,
                       const Request& request) {
  const std::string name = squeezed(sheet.columns[column]);
  for (const std::string separator : {"|", ";", ",", " "}) {
    if (!may_be_joined(values, separator, name.ends_with('s') && name != "class")) continue;
    const auto example = std::ranges::find_if(
        values, [&](const std::string& value) { return split_at(value, separator).size() > 1; });
    LayoutOptions several = request.options;
    LayoutOptions one = request.options;
    several.separator = separator;
    one.separator = no_separator;
    throw Question(fmt::format("{} in the column {} of {} may be several classes or one", excerpt(*example),
                               sheet.columns[column], sheet.files[0].name),
                   {several, one});
  }
}

bool is_named_as_prose(std::string_view column) {
  return std::ranges::any_of(name_words(column), [](const std::string& word) {
    return is_one_of(word, {"text", "caption", "captions", "prompt", "description", "sentence", "txt"});
  });
}

// The classes in a cell. Nothing if it holds something that is no class, such as a fraction.
std::optional<Names> names_in(const Cell& cell, const Field& field, const Sheet& sheet) {
  Names names;
  for (const Cell& item : items_of(cell).value_or(std::vector{cell})) {
    if (item.kind == Cell::Kind::nested) return std::nullopt;
    const std::optional<double> value = field.type == FieldType::text ? std::nullopt : number_in(item, sheet);
    const std::string word = io::lower(item.text);
    if (value) {
      if (*value != std::floor(*value) || *value < -1) return std::nullopt;
      if (*value >= 0) names.push_back(is_digits(item.text) ? item.text : fmt::format("{:.0f}", *value));
    } else if (!is_numeric(field.type)) {
      if (!item.text.empty()) names.push_back(item.text);
    } else if (word == "true" || word == "false") {
      names.emplace_back(word == "true" ? "True" : "False");
    }
  }
  return names;
}

// Numbers that came as decimals are a measure, though all be whole, unless gaps made pandas write them so.
bool is_measure(const Sheet& sheet, std::size_t column, const Field& field) {
  const auto is_decimal = [&](const Sheet::Record& record) {
    return record.cells[column].text.find_first_of(".,") != std::string::npos;
  };
  if (field.type != FieldType::float64 || !std::ranges::all_of(sheet.records, is_decimal)) return false;
  const bool has_types = is_one_of(extension(sheet.files[0].name), {"jsonl", "parquet"});
  return has_types || squeezed(field.name) == "target" || column != find_class_column(sheet);
}

struct ColumnClasses {
  std::vector<std::optional<Names>> names;  // Of each record.
  bool several = false;
};

ColumnClasses split_cells(const Sheet& sheet, std::size_t column, const std::string& separator) {
  ColumnClasses found{.several = true};
  for (const Sheet::Record& record : sheet.records) {
    Names& own = found.names.emplace_back().emplace();
    for (const Cell& item : items_of(record.cells[column]).value_or(std::vector{record.cells[column]}))
      std::ranges::move(split_at(item.text, separator), std::back_inserter(own));
  }
  return found;
}

bool has_only_numbers(const Sheet& sheet, std::size_t column) {
  return std::ranges::all_of(sheet.records, [&](const Sheet::Record& record) {
    return is_gap(record.cells[column]) || number_in(record.cells[column], sheet);
  });
}

// Nothing if the column holds something else.
std::optional<ColumnClasses> classes_in(const Sheet& sheet, std::size_t column, Field field,
                                        const Request& request) {
  // Numbers that are text only to keep their digits still have gaps, and no class "NA".
  if (field.type == FieldType::text && has_only_numbers(sheet, column)) field.type = FieldType::int64;
  const std::string& separator = request.options.separator;
  if (field.beside) return std::nullopt;
  if (splits_cells(request)) return split_cells(sheet, column, separator);
  const bool is_declared = sheet.class_names.contains(sheet.columns[column]);
  if (!is_declared && (field.length > 0 || is_measure(sheet, column, field))) return std::nullopt;

  ColumnClasses found{.several = field.type == FieldType::json || field.length > 0};
  std::set<std::string> values;
  for (const Sheet::Record& record : sheet.records) {
    const std::optional<Names>& own = found.names.emplace_back(names_in(record.cells[column], field, sheet));
    if (!own) return std::nullopt;
    values.insert(own->begin(), own->end());
  }
  if (is_declared || is_numeric(field.type) || separator == no_separator) return found;
  if (is_named_as_prose(field.name)) return std::nullopt;
  const std::set<std::string> listed(request.classes.begin(), request.classes.end());
  if (std::ranges::includes(listed, values)) return found;
  if (!found.several) ask_for_separator(values, sheet, column, request);
  if (are_sentences(values, found.several ? values.size() : sheet.records.size())) return std::nullopt;
  return found;
}

// Which of -1, 0 and 1 a column has. None if it has anything else but gaps.
std::set<int> flags_in(const Sheet& sheet, std::size_t column) {
  std::set<int> flags;
  for (const Sheet::Record& record : sheet.records) {
    if (is_gap(record.cells[column])) continue;
    const double value = number_in(record.cells[column], sheet).value_or(NAN);
    if (value != 0 && std::abs(value) != 1) return {};
    flags.insert(static_cast<int>(value));
  }
  return flags;
}

}  // namespace

bool splits_cells(const Request& request) {
  return !request.options.separator.empty() && request.options.separator != no_separator;
}

bool could_be_label(const Sheet& sheet, std::size_t column) {
  std::set<std::string> values;
  for (const Sheet::Record& record : sheet.records) {
    for (const Cell& item : items_of(record.cells[column]).value_or(std::vector{record.cells[column]})) {
      if (!is_gap(item) && !number_in(item, sheet)) values.insert(item.text);
    }
  }
  const auto names_split = [](const std::string& value) { return !split_of_name(value).empty(); };
  if (values.size() < 2 || std::ranges::all_of(values, names_split)) return false;
  return 2 * values.size() <= sheet.records.size() || are_sentences(values, values.size());
}

std::string label_by_column(const Sheet& sheet, std::size_t column, std::span<Sample> samples,
                            const Request& request, EmptyLists& empty, Catalog& catalog) {
  const std::string& name = sheet.columns[column];
  const std::optional<std::size_t> field = catalog.schema.find({name});
  if (!field) return "";
  std::optional<ColumnClasses> classes = classes_in(sheet, column, catalog.schema.fields[*field], request);
  if (!classes) {
    catalog.schema.classes = request.classes;
    catalog.schema.label = *field;
    return "the field " + name;
  }
  // An empty cell means no class, but a table without the column says nothing.
  std::set<std::uint32_t> telling_files;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (!classes->names[i]->empty()) telling_files.insert(sheet.records[i].file);
  }
  const auto named = sheet.class_names.find(name);
  const DeclaredClasses declared =
      named == sheet.class_names.end() ? DeclaredClasses() : DeclaredClasses{named->second, true};
  std::set<std::uint32_t> pictures;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Sheet::Record& record = sheet.records[i];
    if (telling_files.contains(record.file)) continue;
    classes->names[i].reset();
    if (classes->several && !is_gap(record.cells[column])) pictures.insert(record.picture);
  }
  if (telling_files.empty() && !declared.by_number) {
    empty.pictures.merge(pictures);
    return "";
  }
  label_by_names(classes->names, classes->several, declared, samples, request, catalog);
  empty = {std::move(pictures), catalog.schema.label};
  return (classes->several ? "several classes a picture in the column " : "classes in the column ") + name;
}

void label_empty_lists(const EmptyLists& empty, const Request& request, Catalog& catalog) {
  Schema& schema = catalog.schema;
  if (empty.pictures.empty() || schema.label != empty.label) return;
  const auto fill = [&](Split& split, std::size_t field, const std::string& value) {
    for (Sample& sample : split.samples) {
      if (empty.pictures.contains(sample.entry) && sample.get(field).empty()) sample.set(field, value);
    }
  };
  if (!request.options.other_archives.empty()) {
    const std::size_t mark = add_unique_field({std::string(empty_list_field), FieldType::boolean}, catalog);
    for (Split& split : catalog.splits) fill(split, mark, number_value(true));
    return;
  }
  if (empty.label == 0) return;
  const std::string zeros(schema.classes.size() * sizeof(float), '\0');
  const auto is_labelled = [&](const Sample& sample) { return !sample.get(empty.label).empty(); };
  for (Split& split : catalog.splits) {
    if (std::ranges::any_of(split.samples, is_labelled)) fill(split, empty.label, zeros);
  }
}

std::string label_by_flags(const Sheet& sheet, std::span<Sample> samples, Catalog& catalog) {
  std::vector<std::size_t> columns;
  Names names;
  Names with_minus_one;
  bool has_zero = false;
  for (std::size_t i = 0; i < sheet.columns.size(); ++i) {
    const bool is_counter = sheet.columns[i].starts_with("column_") ||
                            is_one_of(squeezed(sheet.columns[i]), {"unnamed0", "index", "id", "fold", "row"});
    const std::set<int> flags = sheet.names_pictures[i] || is_counter ? std::set<int>() : flags_in(sheet, i);
    if (flags.empty()) continue;
    columns.push_back(i);
    names.push_back(sheet.columns[i]);
    has_zero |= flags.contains(0);
    if (flags.contains(-1)) with_minus_one.push_back(sheet.columns[i]);
  }
  if (columns.size() < 2) return "";
  // CelebA writes -1 for "no". Beside 0 it means "unsure", as in CheXpert.
  if (has_zero && !with_minus_one.empty()) {
    throw UsageError(
        fmt::format("{}: has -1 in {}, such as {}, and 0 too, so -1 may mean \"unsure\"; "
                    "replace each -1 by 0 or 1, or choose one column with --label-field NAME",
                    sheet.files[0].name, io::count_text(with_minus_one.size(), "column"), with_minus_one[0]));
  }
  catalog.schema.classes = names;
  const std::size_t field = add_multi_hot(samples.size(), catalog);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    std::vector<float> flags;
    bool any = false;
    for (const std::size_t column : columns) {
      const Cell& cell = sheet.records[i].cells[column];
      flags.push_back(number_in(cell, sheet) == 1 ? 1 : 0);
      any |= !is_gap(cell);
    }
    if (any) samples[i].set(field, std::string(io::as_text(io::bytes_of(flags))));
  }
  return io::count_text(columns.size(), "column") + " of 0 and 1";
}

}  // namespace lumi_pack::layout
