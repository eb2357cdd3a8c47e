#pragma once

#include "layout/read/table/sheet.hpp"

// Gives a table's columns their types, much as pandas does.
namespace lumi_pack::layout {

/// A cell's number, if it has one.
[[nodiscard]] std::optional<double> number_in(const Cell& cell, const Sheet& sheet);

/// Rejects the records that spoil a column of labels: a spreadsheet's errors, and the rare words among
/// numbers that are measures, or only 0 and 1. With `flags_only`, other columns than those of 0 and 1 stay as
/// they are.
void reject_odd_cells(Sheet& sheet, std::size_t column, bool flags_only, Catalog& catalog);

/// The narrowest type that holds all of a column. Whole numbers with gaps among them are float64, so that a
/// gap can be NaN. Lists of equally many numbers are vectors. Nothing if the column is empty.
[[nodiscard]] std::optional<Field> field_of(const Sheet& sheet, std::size_t column);

/// A cell of such a column, as common/values.hpp encodes it.
[[nodiscard]] std::string value_of(const Cell& cell, const Field& field, const Sheet& sheet);

}  // namespace lumi_pack::layout
