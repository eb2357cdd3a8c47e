#pragma once

#include <set>
#include <span>

#include "layout/read/table/sheet.hpp"

// From a table's columns to labels. `samples` has one for each record, with the values of the schema's
// fields. Each returns a few words on what the labels are, or nothing if it has made none.
namespace lumi_pack::layout {

/// Whether `--separator` says that a cell holds several classes.
[[nodiscard]] bool splits_cells(const Request& request);

/// Whether a column holds texts that recur as classes do, or sentences.
[[nodiscard]] bool could_be_label(const Sheet& sheet, std::size_t column);

/// The pictures with an empty list of classes in a file that names no class at all. That means "none of the
/// classes" if their split is labelled, and else "unknown".
struct EmptyLists {
  std::set<std::uint32_t> pictures;
  std::size_t label = 0;  ///< The place of the multi-hot field that they belong to, or 0 if none was made.
};

/// A piece sees only a part of a split. So it marks such pictures in this field, and joining labels them.
inline constexpr std::string_view empty_list_field = ".empty_list";

/// Classes, several classes for each picture, or else the field as it is.
[[nodiscard]] std::string label_by_column(const Sheet& sheet, std::size_t column, std::span<Sample> samples,
                                          const Request& request, EmptyLists& empty, Catalog& catalog);

/// Gives them zeros in the splits that are labelled. The catalog's samples must be in their splits.
void label_empty_lists(const EmptyLists& empty, const Request& request, Catalog& catalog);

/// Several columns of 0 and 1, as one vector.
[[nodiscard]] std::string label_by_flags(const Sheet& sheet, std::span<Sample> samples, Catalog& catalog);

}  // namespace lumi_pack::layout
