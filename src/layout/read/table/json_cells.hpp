#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "layout/read/table/cells.hpp"

// JSON in tables.
namespace lumi_pack::layout {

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
/// An object's value for the first of these keys that it has. For a list of objects, the list of those.
[[nodiscard]] std::optional<Cell> member_of(const Cell& cell, std::initializer_list<const char*> keys);

}  // namespace lumi_pack::layout
