#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/bytes/bytes.hpp"
#include "layout/catalog.hpp"

// The one reader of the text files that describe a dataset.
namespace lumi_pack::layout {

constexpr std::uint64_t max_settings_bytes = 1 << 20;  ///< A YAML or Darknet file.
constexpr std::uint64_t max_label_bytes = 16 << 20;    ///< One picture's label file.
constexpr std::uint64_t max_table_bytes = 64 << 20;    ///< One of ImageNet's tables, or a list of classes.
constexpr std::uint64_t max_list_bytes = 2ULL << 30;   ///< A list of pictures.

inline constexpr std::string_view not_utf8 = "is not UTF-8 text; save it with that encoding";
inline constexpr std::string_view no_break_space = "\xc2\xa0";

/// A DataError whose place and cause can be had apart, for those who go on without the file.
class TextError : public DataError {
 public:
  explicit TextError(Problem problem);
  [[nodiscard]] const Problem& problem() const { return problem_; }

 private:
  Problem problem_;
};

struct Line {
  std::size_t number = 0;  ///< From 1.
  std::string_view text;
};

/// UTF-8 text, less its byte order mark and with "\n" for every kind of line end.
class TextFile {
 public:
  /// Throws TextError if it is no such text.
  TextFile(std::string name, io::ByteSpan bytes);
  /// These also refuse a file that is larger than the limit.
  TextFile(const Catalog& catalog, std::uint32_t entry, std::uint64_t limit_bytes);
  TextFile(const std::filesystem::path& path, std::uint64_t limit_bytes);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& text() const { return text_; }
  /// Trimmed, and without the blank ones. They point into this object.
  [[nodiscard]] std::vector<Line> lines() const&;
  std::vector<Line> lines() && = delete;

  /// "NAME:LINE".
  [[nodiscard]] std::string place(std::size_t line) const;
  /// Throws a TextError for that line.
  [[noreturn]] void fail(std::size_t line, std::string cause) const;

 private:
  std::string name_;
  std::string text_;
};

[[nodiscard]] std::string_view trimmed(std::string_view text);

/// Trimmed, and without the quotes that stand around all of it.
[[nodiscard]] std::string_view unquoted(std::string_view text);

/// The pieces between runs of white space.
[[nodiscard]] std::vector<std::string_view> words(std::string_view text);

/// The first cell of a table's row, and the rest. A comma, a semicolon or white space ends the cell.
[[nodiscard]] std::pair<std::string_view, std::string_view> first_cell(std::string_view row);

/// A finite number, such as "+1.5e-3". A comma between digits is a decimal point.
[[nodiscard]] std::optional<double> number(std::string_view text);

/// A whole number from 0 up, which may be written as "1.0".
[[nodiscard]] std::optional<int> whole_number(std::string_view text);

/// In quotes and cut short, for a message.
[[nodiscard]] std::string excerpt(std::string_view text);

/// The names in a file with one a line. Blank lines take no number.
[[nodiscard]] std::vector<std::string> read_names(const TextFile& file);

}  // namespace lumi_pack::layout
