#pragma once

#include "layout/read/table/sheet.hpp"

// A column's type comes from all of its cells, so one odd cell among numbers would make texts of them all.
namespace lumi_pack::layout {

enum class ColumnUse {
  label,
  flags,  ///< It is one of the labels if it holds only 0 and 1.
  field,
};

/// Rejects the records with such a cell in a label, unless `--classes` lists it. In any column, it rejects a
/// number whose comma may part thousands or decimals. An odd cell among another field's decimals is a problem
/// too, and becomes a gap.
void check_numbers(Sheet& sheet, std::size_t column, ColumnUse use, const Request& request, Catalog& catalog);

}  // namespace lumi_pack::layout
