#include "layout/read/table/types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <set>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/values.hpp"
#include "layout/read/table/json_cells.hpp"
#include "sample/kinds/numbers.hpp"

namespace lumi_pack::layout {
namespace {

// With both thousands and decimals, nothing is left to guess.
std::optional<double> grouped_number(std::string_view text) {
  const std::size_t point = text.find_last_of(".,");
  if (point == std::string_view::npos || !is_digits(text.substr(point + 1))) return std::nullopt;
  std::string plain(text.substr(point + 1));
  plain.insert(0, ".");
  std::string_view whole = text.substr(0, point);
  const std::array<std::string_view, 5> marks{text[point] == '.' ? "," : ".", " ", "'", no_break_space,
                                              "\u202f"};
  const auto mark =
      std::ranges::find_if(marks, [&](std::string_view each) { return whole.find(each) != whole.npos; });
  if (mark == marks.end() || text.size() > 40) return std::nullopt;
  for (std::size_t at = 0; (at = whole.rfind(*mark)) != std::string_view::npos; whole = whole.substr(0, at)) {
    if (whole.size() != at + mark->size() + 3) return std::nullopt;
    plain.insert(0, whole.substr(at + mark->size()));
  }
  const std::string_view digits = whole.substr(whole.starts_with('-'));
  return is_digits(digits) && digits.size() <= 3 ? number(plain.insert(0, whole)) : std::nullopt;
}

std::optional<bool> boolean_in(const Cell& cell) {
  const std::string word = cell.kind == Cell::Kind::plain && cell.text.size() < 6 ? io::lower(cell.text) : "";
  return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
}

std::optional<std::int64_t> integer_in(const Cell& cell) {
  std::int64_t value = 0;
  const char* end = cell.text.data() + cell.text.size();
  const auto parsed = std::from_chars(cell.text.data() + cell.text.starts_with('+'), end, value);
  return cell.kind == Cell::Kind::plain && parsed.ec == std::errc() && parsed.ptr == end
             ? std::optional(value)
             : std::nullopt;
}

// What all cells that were added could be.
struct Guess {
  bool any = false;
  bool gaps = false;
  bool booleans = true;
  bool integers = true;
  bool numbers = true;
  bool floats = true;   // Whether 32 bits lose nothing.
  bool doubles = true;  // Whether 64 bits keep every whole number.

  void add(const Cell& cell, const Sheet& sheet) {
    if (is_gap(cell)) return void(gaps = true);
    any = true;
    booleans = booleans && boolean_in(cell);
    const std::optional<std::int64_t> integer = integer_in(cell);
    integers = integers && integer;
    doubles = doubles && (!integer || sample::fits_float64(*integer));
    // Digits too many for an integer are a name.
    const bool is_name =
        !integer && is_digits(std::string_view(cell.text).substr(cell.text.starts_with('-')));
    const std::optional<double> value = !numbers || is_name ? std::nullopt : number_in(cell, sheet);
    numbers = value.has_value();
    floats = floats && value && std::abs(*value) < 1e38 && static_cast<float>(*value) == *value;
  }

  [[nodiscard]] std::optional<FieldType> type() const {
    if (!any || !(booleans || numbers)) return std::nullopt;
    if (gaps || !(booleans || integers)) return doubles ? std::optional(FieldType::float64) : std::nullopt;
    return booleans ? FieldType::boolean : FieldType::int64;
  }
};

void append_value(const Cell& cell, FieldType type, const Sheet& sheet, std::string& value) {
  if (type == FieldType::boolean) return append_number<std::uint8_t>(boolean_in(cell).value_or(false), value);
  if (type == FieldType::int64) return append_number(integer_in(cell).value_or(-1), value);
  const std::optional<bool> truth = boolean_in(cell);
  const double real =
      truth ? *truth : number_in(cell, sheet).value_or(std::numeric_limits<double>::quiet_NaN());
  type == FieldType::float32 ? append_number<float>(real, value) : append_number(real, value);
}

}  // namespace

bool is_gap(const Cell& cell) {
  return cell.kind == Cell::Kind::plain && cell.text.size() < 5 &&
         is_one_of(io::lower(cell.text), {"", "na", "n/a", "#n/a", "nan", "null", "none"});
}

std::optional<double> number_in(const Cell& cell, const Sheet& sheet) {
  if (cell.kind != Cell::Kind::plain) return std::nullopt;
  // Among commas, "1,234" may be a thousand or a list.
  const bool is_unclear = !sheet.decimal_commas && cell.text.find(',') != std::string::npos;
  const std::optional<double> value = is_unclear ? std::nullopt : number(cell.text);
  return value ? value : grouped_number(cell.text);
}

std::optional<Field> field_of(const Sheet& sheet, std::size_t column) {
  // A table that lacks the column, such as that of a test split, leaves no gaps in it.
  std::set<std::uint32_t> files;
  bool nested = false;
  for (const Sheet::Record& record : sheet.records) {
    if (record.cells[column] != Cell{}) files.insert(record.file);
    nested |= record.cells[column].kind == Cell::Kind::nested;
  }
  if (files.empty()) return std::nullopt;
  Field field{sheet.columns[column], nested ? FieldType::json : FieldType::text};
  if (sheet.names_pictures[column]) return field;
  Guess guess;
  std::set<std::size_t> lengths;
  for (const Sheet::Record& record : sheet.records) {
    const Cell& cell = record.cells[column];
    if (!nested && files.contains(record.file)) guess.add(cell, sheet);
    if (!nested || is_gap(cell)) continue;
    const std::vector<Cell> items = items_of(cell).value_or(std::vector<Cell>());
    for (const Cell& item : items) guess.add(item, sheet);
    lengths.insert(items.size());
    if (lengths.size() > 1 || items.empty() || (guess.any && !guess.type())) return field;
  }
  if (const std::optional<FieldType> type = guess.type()) {
    field.type = nested && type == FieldType::float64 && guess.floats ? FieldType::float32 : *type;
    field.length = nested ? static_cast<int>(*lengths.begin()) : 0;
  }
  return field;
}

std::string value_of(const Cell& cell, const Field& field, const Sheet& sheet) {
  if (field.type == FieldType::text) return cell.text;
  if (field.type == FieldType::json) return cell == Cell{} ? "" : json_text(cell);
  std::string value;
  if (is_gap(cell)) return value;
  for (const Cell& item : items_of(cell).value_or(std::vector{cell}))
    append_value(item, field.type, sheet, value);
  return value;
}

}  // namespace lumi_pack::layout
