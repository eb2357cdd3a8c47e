#include "layout/read/table/json_cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/messages/text.hpp"
#include "layout/common/folder_view.hpp"
#include "layout/common/json.hpp"

namespace lumi_pack::layout {
namespace {

// A key is rare if fewer than one row in this many has it.
constexpr std::size_t rows_per_rare_key = 20;
constexpr std::size_t max_rare_columns = 32;

Cell to_cell(const JsonValue& value) {
  using enum JsonValue::Type;
  if (!value) return {};
  if (value.is(text)) return {std::string(value.text()), Cell::Kind::string};
  return {value.dump(), value.is(list) || value.is(object) ? Cell::Kind::nested : Cell::Kind::plain};
}

// Rows are kept sparse until all keys are known, since each may have keys of its own.
class RowReader {
 public:
  explicit RowReader(const TextFile& file) : file_(file) {}

  void add(const JsonValue& object, std::size_t line) {
    if (line == 1 && object[class_names_key]) return take_class_names(object[class_names_key]);
    if (!object.is(JsonValue::Type::object))
      return grid_.problems.push_back({file_.place(line), "is not a JSON object"});
    grid_.rows.push_back({line});
    auto& cells = sparse_.emplace_back();
    for (const auto& [name, value] : object.members()) {
      const auto [place, is_new] = places_.try_emplace(std::string(name), keys_.size());
      if (is_new) keys_.push_back({&place->first});
      ++keys_[place->second].rows;
      cells.emplace_back(place->second, to_cell(value));
    }
  }

  Grid finish() {
    if (grid_.rows.empty() && !grid_.problems.empty() && extension(file_.name()) != "json")
      throw TextError(grid_.problems[0]);
    const bool has_others = choose_columns();
    require_small_table(file_.name(), grid_.rows.size(), grid_.columns.size());
    for (std::size_t i = 0; i < sparse_.size(); ++i) {
      std::vector<Cell>& cells = grid_.rows[i].cells;
      cells.resize(grid_.columns.size());
      std::vector<std::string> others;
      for (auto& [key, cell] : std::exchange(sparse_[i], {})) {
        if (keys_[key].column) {
          cells[*keys_[key].column] = std::move(cell);
        } else {
          others.push_back(json_member(*keys_[key].name, json_text(cell)));
        }
      }
      if (has_others && !others.empty()) cells.back() = {json_object(others), Cell::Kind::nested};
    }
    return std::move(grid_);
  }

 private:
  struct Key {
    const std::string* name = nullptr;
    std::size_t rows = 0;
    std::optional<std::size_t> column;
  };

  void take_class_names(const JsonValue& columns) {
    grid_.from_parquet = true;
    for (const auto& [column, names] : columns.members()) {
      std::vector<std::string>& known = grid_.class_names[std::string(column)];
      for (const JsonValue& name : names.items()) known.emplace_back(name.text());
    }
  }

  // Returns whether the last column gathers the keys that get none of their own.
  bool choose_columns() {
    std::size_t rare = 0;
    for (Key& key : keys_) {
      if (key.rows * rows_per_rare_key < sparse_.size() && ++rare > max_rare_columns) continue;
      key.column = grid_.columns.size();
      grid_.columns.push_back(*key.name);
    }
    if (rare > max_rare_columns) grid_.columns.emplace_back(rare_keys_column);
    return rare > max_rare_columns;
  }

  const TextFile& file_;
  Grid grid_;
  std::map<std::string, std::size_t> places_;
  std::vector<Key> keys_;
  std::vector<std::vector<std::pair<std::size_t, Cell>>> sparse_;
};

JsonDocument nested_document(const Cell& cell) {
  return JsonDocument(cell.kind == Cell::Kind::nested ? cell.text : "null");
}

}  // namespace

Grid read_json_rows(const TextFile& file) {
  RowReader reader(file);
  if (trimmed(file.text()).starts_with('[')) {
    const JsonDocument list(file.text());
    if (!list.fault().empty()) throw TextError({file.name(), list.fault()});
    std::size_t place = 0;
    for (const JsonValue& item : list.root().items()) reader.add(item, ++place);
    return reader.finish();
  }
  for (const Line& line : file.lines()) {
    const JsonDocument row(line.text);
    if (row.fault().starts_with("is nested")) file.fail(line.number, row.fault());
    reader.add(row.root(), line.number);
  }
  return reader.finish();
}

Cell as_nested(Cell cell) {
  if (cell.kind != Cell::Kind::plain || !(cell.text.starts_with('[') || cell.text.starts_with('{')))
    return cell;
  // pandas writes a list of texts as Python prints it.
  std::string text = cell.text;
  if (text.find('"') == std::string::npos) std::ranges::replace(text, '\'', '"');
  const JsonDocument document(text);
  return document.root() ? to_cell(document.root()) : cell;
}

std::string json_text(const Cell& cell) {
  if (cell.kind == Cell::Kind::nested) return cell.text;
  if (cell.kind == Cell::Kind::string) return json_string(cell.text);
  if (cell.text.empty()) return "null";
  const bool may_be_value =
      number(cell.text) || cell.text == "true" || cell.text == "false" || cell.text == "null";
  return may_be_value && JsonDocument(cell.text).fault().empty() ? cell.text : json_string(cell.text);
}

Cell list_of(std::span<const Cell> items) {
  std::vector<std::string> texts;
  std::ranges::transform(items, std::back_inserter(texts), json_text);
  return {json_list(texts), Cell::Kind::nested};
}

std::optional<std::vector<Cell>> items_of(const Cell& cell) {
  if (cell.kind != Cell::Kind::nested || !cell.text.starts_with('[')) return std::nullopt;
  const JsonDocument list(cell.text);
  std::vector<Cell> items;
  std::ranges::transform(list.root().items(), std::back_inserter(items), to_cell);
  return items;
}

std::map<std::string, Cell> members_of(const Cell& cell) {
  const JsonDocument document = nested_document(cell);
  std::map<std::string, Cell> members;
  for (const auto& [key, value] : document.root().members()) members[std::string(key)] = to_cell(value);
  std::map<std::string, std::vector<std::string>> lists;
  const std::vector<JsonValue> items = document.root().items();
  for (const JsonValue& item : items) {
    for (const auto& [key, value] : item.members()) lists[std::string(key)].push_back(value.dump());
  }
  for (const auto& [key, values] : lists) members[key] = {json_list(values), Cell::Kind::nested};
  return members;
}

}  // namespace lumi_pack::layout
