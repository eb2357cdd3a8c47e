#pragma once

#include <optional>
#include <string>
#include <vector>

#include "layout/common/placing.hpp"
#include "layout/read/table/picture_table.hpp"

namespace lumi_pack::layout {

/// The tables of a dataset as one, with a record for each picture in each split.
struct Sheet {
  struct Record {
    std::uint32_t picture = 0;
    std::uint32_t file = 0;  ///< Its place in `files`.
    std::size_t line = 0;
    std::int64_t row = 0;     ///< From 0, through the tables of one split.
    std::string split;        ///< Empty unless the table says.
    std::vector<Cell> cells;  ///< One for each column.
  };

  std::vector<LabelFile> files;
  std::vector<std::string> columns;
  std::vector<bool> names_pictures;     ///< For each column.
  std::vector<Record> records;          ///< In the order of their files and rows.
  std::vector<std::uint32_t> unusable;  ///< Pictures whose rows are the subject of a problem.
  std::vector<Labelled::Orphan> orphans;
  ClassNames class_names;
  bool decimal_commas = false;
  bool lacks_header = false;
  bool is_of_parquet =
      false;  ///< Whether its pictures came out of Parquet files, whose folders are no classes.
  bool is_of_hugging_face = false;  ///< Whose `datasets` applies EXIF rotation.

  /// The first column whose name, squeezed, is one of these. An earlier name goes first.
  [[nodiscard]] std::optional<std::size_t> find(std::initializer_list<std::string_view> names) const;
  [[nodiscard]] std::string place(const Record& record) const;
  /// Reports the record, and makes its picture no sample.
  void reject(const Record& record, std::string_view cause, Catalog& catalog);
};

/// The column whose name says that it holds classes.
[[nodiscard]] std::optional<std::size_t> find_class_column(const Sheet& sheet);

/// Reads the source's tables, or those of `--labels`. Nothing if none is about pictures.
[[nodiscard]] std::optional<Sheet> read_sheet(const Request& request, Clues& clues, Catalog& catalog);

/// Whether some picture has several records in a split.
[[nodiscard]] bool has_repeats(const Sheet& sheet);

/// Leaves one record for a picture that has several in a split. A column in which they differ becomes one of
/// lists, unless that is `sole_class`, in which they must agree. It warns of them unless they `are_boxes`.
void merge_repeats(Sheet& sheet, std::optional<std::size_t> sole_class, bool are_boxes, Catalog& catalog);

}  // namespace lumi_pack::layout
