#pragma once

#include <optional>

#include "layout/common/label_files.hpp"
#include "layout/read/table/cells.hpp"

namespace lumi_pack::layout {

/// One file's rows about pictures, each with a cell for every column.
struct Table {
  LabelFile file;
  std::vector<std::string> columns;
  std::size_t file_column = 0;  ///< The one that names the pictures.
  std::vector<Row> rows;
  std::vector<Problem> problems;
  std::int64_t row_count = 0;  ///< With those that are problems.
  bool decimal_commas = false;
  bool lacks_header = false;  ///< Only if it surely is about pictures, as it names them with their endings.
  bool from_parquet = false;
  ClassNames class_names;
};

/// Finds the header and the column that names pictures. Nothing if there is no such column, or no other.
[[nodiscard]] std::optional<Table> to_table(const LabelFile& file, Grid grid, const PictureFinder& finder);

/// The same for a file. One that is about something else is not read to its end. Throws DataError if it is
/// about pictures, and cannot be read.
[[nodiscard]] std::optional<Table> read_table(const LabelFile& file, const PictureFinder& finder,
                                              const Catalog& catalog);

}  // namespace lumi_pack::layout
