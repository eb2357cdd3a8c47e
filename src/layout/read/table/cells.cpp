#include "layout/read/table/cells.hpp"

#include <algorithm>
#include <map>

#include "io/messages/text.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t sniffed_lines = 200;

class Splitter {
 public:
  Splitter(std::string_view text, char separator, std::size_t line)
      : rest_(text), ends_{separator, '\n'}, line_(line) {}

  const char* fault = nullptr;  // Of the last row, which is then the end.

  [[nodiscard]] bool at_end() const { return rest_.empty() || fault != nullptr; }

  Row next_row() {
    Row row{line_};
    while (true) {
      row.cells.push_back({next_cell()});
      if (row.cells.size() > max_columns + 1) row.cells.pop_back();
      if (at_end()) break;
      const char end = rest_.front();
      rest_.remove_prefix(1);
      if (end == '\n') break;
    }
    ++line_;
    if (ends_[0] == ' ') std::erase(row.cells, Cell{});
    return row;
  }

 private:
  std::string_view up_to_end() {
    const std::string_view text = rest_.substr(0, std::ranges::find_first_of(rest_, ends_) - rest_.begin());
    rest_.remove_prefix(text.size());
    return text;
  }

  std::string next_cell() {
    const std::string_view start = rest_;
    const std::string_view plain = trimmed(up_to_end());
    if (!plain.starts_with('"')) return std::string(plain);
    rest_ = start.substr(plain.data() - start.data() + 1);
    std::string text;
    for (bool more = true; more;) {
      const std::size_t quote = rest_.find('"');
      if (quote == std::string_view::npos) break;
      more = rest_.substr(quote + 1).starts_with('"');
      text += rest_.substr(0, quote + more);
      rest_.remove_prefix(quote + 1 + more);
      if (more) continue;
      const std::size_t lines = std::ranges::count(text, '\n');
      const std::string_view after = up_to_end();
      // Text after the closing quote means that the quotes were part of the text, or that this one opens
      // another cell.
      if (!trimmed(after).empty() && lines > 0) break;
      line_ += lines;
      return std::string(
          trimmed(trimmed(after).empty() ? text : start.substr(0, rest_.data() - start.data())));
    }
    fault = "has a quote that is never closed";
    return text;
  }

  std::string_view rest_;
  std::array<char, 2> ends_;
  std::size_t line_;
};

bool is_empty(const Row& row) { return std::ranges::all_of(row.cells, &std::string::empty, &Cell::text); }

// How many of the first rows have the commonest number of cells, if that is more than one.
std::size_t regular_rows(std::string_view text, char separator) {
  std::map<std::size_t, std::size_t> counts{{0, 0}};
  Splitter splitter(text, separator, 1);
  for (std::size_t i = 0; i < sniffed_lines && !splitter.at_end(); ++i) {
    if (const Row row = splitter.next_row(); row.cells.size() > 1 && !is_empty(row))
      ++counts[row.cells.size()];
  }
  return std::ranges::max_element(counts, {}, [](const auto& item) { return item.second; })->second;
}

char separator_of(std::string_view text) {
  char best = ',';
  std::size_t most = 0;
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    const std::size_t rows = regular_rows(text, separator);
    if (rows > (separator == ' ' ? 4 * most : most)) best = separator, most = rows;
  }
  return best;
}

}  // namespace

void require_small_table(const std::string& file, std::uint64_t rows, std::uint64_t columns) {
  if (columns > max_columns)
    throw TextError({file, "is past the limit of " + io::count_text(max_columns, "column")});
  if (rows * columns > max_cells)
    throw TextError({file, "is past the limit of " + io::count_text(max_cells, "cell")});
}

Grid read_separated(const TextFile& file, bool head) {
  std::string_view text = file.text();
  // Excel reads the separator from such a first line.
  const bool is_stated = text.starts_with("sep=") && text.size() > 5 && text[5] == '\n';
  Grid grid{.separator = is_stated ? text[4] : separator_of(text)};
  Splitter splitter(text.substr(is_stated ? 6 : 0), grid.separator, is_stated ? 2 : 1);
  for (std::uint64_t cells = 0; !splitter.at_end();) {
    Row row = splitter.next_row();
    if (splitter.fault != nullptr && !head) file.fail(row.line, splitter.fault);
    if (row.cells.size() > max_columns && !head)
      require_small_table(file.place(row.line), 1, row.cells.size());
    cells += row.cells.size();
    if (cells > max_cells) file.fail(row.line, "is past the limit of " + io::count_text(max_cells, "cell"));
    row.cells.shrink_to_fit();
    if (!is_empty(row)) grid.rows.push_back(std::move(row));
  }
  return grid;
}

}  // namespace lumi_pack::layout
