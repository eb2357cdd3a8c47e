#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "layout/common/text_file.hpp"

namespace lumi_pack::layout {

constexpr std::uint64_t max_sheet_bytes = 1 << 30;
constexpr std::size_t max_columns = 10'000;
constexpr std::uint64_t max_cells = 200'000'000;

struct Cell {
  enum class Kind : std::uint8_t {
    plain,   ///< Its text decides whether it is a number. Empty if there is no value.
    string,  ///< A JSON string, which is never a number.
    nested,  ///< The text of a JSON list or object.
  };
  std::string text;
  Kind kind = Kind::plain;

  friend bool operator==(const Cell&, const Cell&) = default;
};

struct Row {
  std::size_t line = 0;  ///< Where it begins. In a JSON list, its place from 1.
  std::vector<Cell> cells;
  std::int64_t number = 0;  ///< Among the rows below the header, from 0.
};

/// By column, the names of its numbers. "objects.category" is a member of a column.
using ClassNames = std::map<std::string, std::vector<std::string>>;

/// A file's rows, without the empty ones.
struct Grid {
  std::vector<std::string> columns;  ///< Only JSON says which they are.
  std::vector<Row> rows;
  std::vector<Problem> problems;
  char separator = 0;
  bool from_parquet = false;
  ClassNames class_names;
};

/// Throws TextError past the limits.
void require_small_table(const std::string& file, std::uint64_t rows, std::uint64_t columns);

/// Splits CSV and its kin at the separator that gives the most regular rows. Unless the text is only the
/// `head` of a file, it throws TextError for a quote that is never closed, and past the limits.
[[nodiscard]] Grid read_separated(const TextFile& file, bool head = false);

}  // namespace lumi_pack::layout
