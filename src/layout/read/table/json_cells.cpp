#include "layout/read/table/json_cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "io/messages/text.hpp"

namespace lumi_pack::layout {
namespace {

using Json = nlohmann::ordered_json;

constexpr int max_cell_depth = 32;

// Copying and writing JSON recurse, so its depth is measured before it is parsed. This also turns the NaN
// that Python writes into null. Nothing if it is too deep.
std::optional<std::string> checked(std::string_view text) {
  std::string out;
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (!quoted && text.substr(i).starts_with("NaN")) {
      out += "null";
      i += 2;
      continue;
    }
    out += letter;
    if (quoted && letter == '\\' && i + 1 < text.size()) out += text[++i];
    quoted ^= letter == '"';
    if (!quoted) depth += (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
    if (depth > max_cell_depth) return std::nullopt;
  }
  return out;
}

// Discarded if it is no JSON.
Json parsed(std::string_view text) { return Json::parse(checked(text).value_or(""), nullptr, false); }

Cell to_cell(const Json& value) {
  if (value.is_null()) return {};
  if (value.is_string()) return {value.get<std::string>(), Cell::Kind::string};
  return {value.dump(), value.is_structured() ? Cell::Kind::nested : Cell::Kind::plain};
}

class RowReader {
 public:
  explicit RowReader(const TextFile& file) : file_(file) {}

  Grid grid;

  void add(const Json& object, std::size_t line) {
    if (!object.is_object()) return grid.problems.push_back({file_.place(line), "is not a JSON object"});
    Row& row = grid.rows.emplace_back(Row{line});
    for (const auto& [key, value] : object.items()) {
      const auto [place, is_new] = places_.try_emplace(key, places_.size());
      if (is_new) grid.columns.push_back(key);
      if (places_.size() > max_columns)
        file_.fail(line, "is past the limit of " + io::count_text(max_columns, "column"));
      row.cells.resize(std::max(row.cells.size(), place->second + 1));
      row.cells[place->second] = to_cell(value);
    }
    if (grid.rows.size() * places_.size() > max_cells)
      file_.fail(line, "is past the limit of " + io::count_text(max_cells, "cell"));
  }

  [[nodiscard]] Json parse(std::string_view text, std::size_t line) const {
    const std::optional<std::string> safe = checked(text);
    if (!safe) file_.fail(line, fmt::format("is nested past the limit of {} levels", max_cell_depth));
    return Json::parse(*safe, nullptr, false);
  }

 private:
  const TextFile& file_;
  std::map<std::string, std::size_t> places_;
};

}  // namespace

Grid read_json_rows(const TextFile& file) {
  RowReader reader(file);
  if (!trimmed(file.text()).starts_with('[')) {
    for (const Line& line : file.lines()) reader.add(reader.parse(line.text, line.number), line.number);
    return std::move(reader.grid);
  }
  const Json list = reader.parse(file.text(), 1);
  if (list.is_discarded()) throw TextError({file.name(), "is cut short, or is not valid JSON"});
  for (std::size_t i = 0; i < list.size(); ++i) reader.add(list[i], i + 1);
  return std::move(reader.grid);
}

Cell as_nested(Cell cell) {
  if (cell.kind != Cell::Kind::plain || !(cell.text.starts_with('[') || cell.text.starts_with('{')))
    return cell;
  Json value = parsed(cell.text);
  // pandas writes a list of texts as Python prints it.
  if (value.is_discarded() && cell.text.find('"') == std::string::npos) {
    std::string text = cell.text;
    std::ranges::replace(text, '\'', '"');
    value = parsed(text);
  }
  return value.is_discarded() ? cell : to_cell(value);
}

std::string json_text(const Cell& cell) {
  if (cell.kind == Cell::Kind::nested) return cell.text;
  if (cell.kind == Cell::Kind::plain && cell.text.empty()) return "null";
  if (cell.kind == Cell::Kind::plain && !cell.text.starts_with('"') && parsed(cell.text).is_primitive() &&
      cell.text != "NaN")
    return cell.text;
  return Json(cell.text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

Cell list_of(std::span<const Cell> items) {
  std::string text = "[";
  for (const Cell& item : items) text += (text.size() > 1 ? "," : "") + json_text(item);
  return {text + ']', Cell::Kind::nested};
}

std::optional<std::vector<Cell>> items_of(const Cell& cell) {
  const Json list = cell.kind == Cell::Kind::nested ? parsed(cell.text) : Json();
  if (!list.is_array()) return std::nullopt;
  std::vector<Cell> items;
  for (const Json& item : list) items.push_back(to_cell(item));
  return items;
}

std::optional<Cell> member_of(const Cell& cell, std::initializer_list<const char*> keys) {
  const Json value = cell.kind == Cell::Kind::nested ? parsed(cell.text) : Json();
  for (const char* key : keys) {
    if (value.contains(key)) return to_cell(value[key]);
    if (!value.is_array() ||
        !std::ranges::all_of(value, [&](const Json& item) { return item.contains(key); }))
      continue;
    Json list = Json::array();
    for (const Json& item : value) list.push_back(item[key]);
    return to_cell(list);
  }
  return std::nullopt;
}

}  // namespace lumi_pack::layout
