#pragma once

#include "layout/read/table/sheet.hpp"

// Gives a table's columns their types, much as pandas does.
namespace lumi_pack::layout {

/// A cell's number, if it has one. That may be written as "1,040.25" or "1.040,25".
[[nodiscard]] std::optional<double> number_in(const Cell& cell, const Sheet& sheet);

/// Whether it is empty, or says so as "NA" and "null" do. Among texts those are texts, such as a class
/// "None".
[[nodiscard]] bool is_gap(const Cell& cell);

/// The narrowest type that holds all of a column. Whole numbers with gaps among them are float64, so that a
/// gap can be NaN, or text if that would round one. Lists of equally many numbers are vectors. Nothing if the
/// column is empty.
[[nodiscard]] std::optional<Field> field_of(const Sheet& sheet, std::size_t column);

/// A cell of such a column, as common/values.hpp encodes it.
[[nodiscard]] std::string value_of(const Cell& cell, const Field& field, const Sheet& sheet);

}  // namespace lumi_pack::layout
