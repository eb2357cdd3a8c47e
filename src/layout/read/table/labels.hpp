#pragma once

#include <span>

#include "layout/read/table/sheet.hpp"

// From a table's columns to labels. `samples` has one for each record, with the values of the schema's
// fields. Each returns a few words on what the labels are, or nothing if it has made none.
namespace lumi_pack::layout {

/// Whether `--separator` says that a cell holds several classes.
[[nodiscard]] bool splits_cells(const Request& request);

/// Whether a column holds texts that recur as classes do, or sentences.
[[nodiscard]] bool could_be_label(const Sheet& sheet, std::size_t column);

/// Classes, several classes for each picture, or else the field as it is.
[[nodiscard]] std::string label_by_column(const Sheet& sheet, std::size_t column, std::span<Sample> samples,
                                          const Request& request, Catalog& catalog);

/// Several columns of 0 and 1, as one vector.
[[nodiscard]] std::string label_by_flags(const Sheet& sheet, std::span<Sample> samples, Catalog& catalog);

}  // namespace lumi_pack::layout
