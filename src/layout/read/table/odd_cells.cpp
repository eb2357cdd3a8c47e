#include "layout/read/table/odd_cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "layout/common/name_words.hpp"
#include "layout/read/table/types.hpp"

namespace lumi_pack::layout {
namespace {

// Whole numbers may be classes, and so may a word among them. It is odd only if it is this rare.
constexpr std::size_t numbers_per_rare_word = 100;
constexpr std::size_t flags_per_odd_cell = 4;
constexpr std::size_t least_numbers = 3;

bool is_spreadsheet_error(std::string_view text) {
  return is_one_of(text, {"#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!"});
}

// Such as "1,234".
bool may_be_thousands(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::size_t comma = text.find(',');
  return comma <= 3 && text.size() == comma + 4 && text[0] != '0' && is_digits(text.substr(0, comma)) &&
         is_digits(text.substr(comma + 1));
}

struct NumberSurvey {
  std::vector<Sheet::Record*> words;
  std::vector<Sheet::Record*> thousands;
  std::size_t numbers = 0;
  std::size_t with_commas = 0;
  bool only_flags = true;
  bool has_fractions = false;

  [[nodiscard]] bool are_words_odd(ColumnUse use) const {
    if (use == ColumnUse::flags) return only_flags && words.size() * flags_per_odd_cell <= numbers;
    return has_fractions ? words.size() <= numbers : numbers >= least_numbers && are_words_rare();
  }
  [[nodiscard]] bool are_words_rare() const {
    return words.size() < numbers &&
           words.size() <= std::max<std::size_t>(1, numbers / numbers_per_rare_word);
  }
  // Decimals would not all have three places while other numbers have no comma at all.
  [[nodiscard]] bool are_commas_unclear() const {
    return thousands.size() == with_commas && with_commas < numbers;
  }
};

NumberSurvey survey_numbers(Sheet& sheet, std::size_t column) {
  NumberSurvey found;
  for (Sheet::Record& record : sheet.records) {
    const Cell& cell = record.cells[column];
    const std::optional<double> value = number_in(cell, sheet);
    if (!value) {
      if (!is_gap(cell) && !cell.text.empty()) found.words.push_back(&record);
      continue;
    }
    ++found.numbers;
    found.only_flags &= *value == 0 || *value == 1;
    found.has_fractions |= *value != std::floor(*value);
    found.with_commas += cell.text.find(',') != std::string::npos;
    if (may_be_thousands(cell.text)) found.thousands.push_back(&record);
  }
  return found;
}

// Whole numbers with a word among them may well be ids or sizes, which are fine as texts. Measures are not.
void check_field(const NumberSurvey& found, Sheet& sheet, std::size_t column, Catalog& catalog) {
  if (!found.are_words_rare()) return;
  const std::string& name = sheet.columns[column];
  if (!found.has_fractions) {
    const Sheet::Record& first = *found.words[0];
    return catalog.warnings.push_back(fmt::format("the field {} is text, since {} has {} among its numbers",
                                                  name, sheet.place(first),
                                                  excerpt(first.cells[column].text)));
  }
  for (Sheet::Record* record : found.words) {
    catalog.problems.push_back(
        {sheet.place(*record), fmt::format("has {} for {}, where the others are numbers; so it is NaN",
                                           excerpt(record->cells[column].text), name)});
    record->cells[column] = {};
  }
}

}  // namespace

void check_numbers(Sheet& sheet, std::size_t column, ColumnUse use, const Request& request,
                   Catalog& catalog) {
  const NumberSurvey found = survey_numbers(sheet, column);
  const std::string& name = sheet.columns[column];
  const auto reject = [&](Sheet::Record& record, std::string_view why) {
    sheet.reject(record, fmt::format("has {} for {}, {}", excerpt(record.cells[column].text), name, why),
                 catalog);
    record.cells[column] = {};
  };
  const bool are_odd = found.are_words_odd(use);
  if (found.are_commas_unclear() && (found.words.empty() || are_odd)) {
    for (Sheet::Record* record : found.thousands)
      reject(*record, "whose comma may part thousands or decimals");
  }
  if (found.words.empty()) return;
  if (use != ColumnUse::label && !(use == ColumnUse::flags && are_odd))
    return check_field(found, sheet, column, catalog);
  const std::set<std::string_view> listed(request.classes.begin(), request.classes.end());
  for (Sheet::Record* record : found.words) {
    const std::string& text = record->cells[column].text;
    if (is_spreadsheet_error(text)) {
      reject(*record, "which is a spreadsheet's error");
    } else if (are_odd && !listed.contains(text)) {
      reject(*record, "where the others are numbers (if it is a class, list all with --classes)");
    } else if (found.numbers > 0 && may_be_thousands(text)) {
      reject(*record, "whose comma may part thousands or decimals");
    }
  }
}

}  // namespace lumi_pack::layout
