#pragma once

#include <cstdint>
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
};

/// A file's rows, without the empty ones.
struct Grid {
  std::vector<std::string> columns;  ///< Only JSON says which they are. Its rows may end early.
  std::vector<Row> rows;
  std::vector<Problem> problems;
  char separator = 0;
};

/// Splits CSV and its kin at the separator that gives the most regular rows. Throws TextError for a quote
/// that is never closed, unless the text is only the `head` of a file, and past the limits.
[[nodiscard]] Grid read_separated(const TextFile& file, bool head = false);

}  // namespace lumi_pack::layout
