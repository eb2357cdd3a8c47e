#pragma once

#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "layout/read/table/cells.hpp"

// JSON in tables.
namespace lumi_pack::layout {

/// A first row with this key is none. It says that the table was a Parquet file, and names its classes.
inline constexpr std::string_view class_names_key = ".classes";
/// The column that gathers the keys which few rows have, where those are many.
inline constexpr std::string_view rare_keys_column = "rare_keys";

/// Reads an object on each line, or one list of objects. A line that is none is a problem. Throws TextError
/// for a broken list, and past the limits.
[[nodiscard]] Grid read_json_rows(const TextFile& file);

/// A cell whose text is a JSON list or object becomes nested. Others stay as they are.
[[nodiscard]] Cell as_nested(Cell cell);

/// Its value as JSON.
[[nodiscard]] std::string json_text(const Cell& cell);
[[nodiscard]] Cell list_of(std::span<const Cell> items);

/// The items of a list. Nothing for any other cell.
[[nodiscard]] std::optional<std::vector<Cell>> items_of(const Cell& cell);
/// An object's members. For a list of objects, the list of the values that they have for each key.
[[nodiscard]] std::map<std::string, Cell> members_of(const Cell& cell);

}  // namespace lumi_pack::layout
