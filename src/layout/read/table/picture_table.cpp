// Which row of a CSV file is its header, and which column names the pictures, are found together. The column
// is the one that names most of the source's pictures. The header is the row above the first of those whose
// cell there is a name such as "file", or else that is as wide as the data and looks like none. What stands
// above it is a title.
#include "layout/read/table/picture_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "archive/parquet.hpp"
#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/read/label_studio/results.hpp"
#include "layout/read/table/json_cells.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t sniffed_rows = 2000;
constexpr std::size_t max_title_rows = 30;

std::string_view cell(const Row& row, std::size_t column) {
  return column < row.cells.size() ? std::string_view(row.cells[column].text) : "";
}

// From 3 for a name such as "file_name", through 1 for one such as "id", down to 0.
int fitness_for_files(std::string_view name) {
  const std::string word = squeezed(name);
  if (is_one_of(word, {"filename", "file", "image", "path", "filepath"})) return 3;
  const Words words = name_words(name);
  if (std::ranges::any_of(words, is_mask_word) || name.size() > 32 || may_be_picture(name) || words.empty() ||
      is_digits(words.back()))
    return 0;
  const auto is_fit = [](const std::string& each) {
    return is_image_word(each) ||
           is_one_of(each, {"file", "files", "filename", "filenames", "filepaths", "path", "fname", "photo",
                            "picture", "imageid", "imagename"});
  };
  if (std::ranges::any_of(words, is_fit)) return 2;
  return is_one_of(word, {"id", "name", "idcode", "key", "uuid"}) ? 1 : 0;
}

std::size_t usual_width(const std::vector<Row>& rows) {
  std::map<std::size_t, std::size_t> counts;
  for (const Row& row : rows) ++counts[row.cells.size()];
  return std::ranges::max_element(counts, {},
                                  [](const auto& item) { return std::pair(item.second, item.first); })
      ->first;
}

// What is the same for every column of a row that may be the header.
struct TopRow {
  std::size_t filled = 0;
  bool has_numbers = false;
};

std::vector<TopRow> top_rows(const Grid& grid) {
  std::vector<TopRow> rows(std::min(grid.rows.size(), max_title_rows));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const Cell& one : grid.rows[i].cells) {
      rows[i].filled += !one.text.empty();
      rows[i].has_numbers |= number(one.text).has_value();
    }
  }
  return rows;
}

bool looks_like_header(const Row& row, const TopRow& top, std::size_t column, const Row& data) {
  if (cell(row, column).empty() || may_be_picture(cell(row, column)) || top.filled < 2 ||
      row.cells.size() + 1 < data.cells.size())
    return false;
  if (may_be_picture(cell(data, column))) return true;
  return !top.has_numbers && cell(row, column).find_first_of("0123456789") == std::string_view::npos;
}

struct Candidate {
  std::size_t column = 0;
  std::optional<std::size_t> header;
  std::size_t known = 0;  // Distinct values that name a picture of the source.
  bool has_endings = false;
  bool only_numbers = true;
  int fitness = 0;

  [[nodiscard]] auto rank() const {
    return std::tuple(known > 0, fitness == 3, has_endings && fitness > 0, known, fitness, has_endings);
  }
};

Candidate weigh(const Grid& grid, const std::vector<TopRow>& top, std::size_t column,
                const PictureFinder& finder) {
  Candidate found{column};
  std::set<std::string_view> known;
  std::optional<std::size_t> first;
  const std::size_t step = 1 + grid.rows.size() / sniffed_rows;
  for (std::size_t i = 0; i < grid.rows.size(); i += first && i > max_title_rows ? step : 1) {
    const std::string_view text = cell(grid.rows[i], column);
    // CelebA begins with the count of its pictures, which is also the name of the last.
    const bool is_count = i == 0 && grid.columns.empty() && grid.rows[i].cells.size() == 1;
    if (text.empty() || text.size() > 4096 || is_count) continue;
    const bool is_known =
        finder.knows(text) && (i > 0 || !grid.columns.empty() || fitness_for_files(text) == 0);
    if (!is_known && !may_be_picture(text)) continue;
    first = first.value_or(i);
    if (is_known) known.insert(text);
    found.has_endings |= may_be_picture(text);
    found.only_numbers &= is_digits(text);
  }
  found.known = known.size();
  if (!grid.columns.empty()) return found.fitness = fitness_for_files(grid.columns[column]), found;
  const std::size_t end = std::min({first.value_or(grid.rows.size() - 1), max_title_rows});
  for (std::size_t i = 0; i < end; ++i) {
    if (!looks_like_header(grid.rows[i], top[i], column, grid.rows[first.value_or(end)]) &&
        (fitness_for_files(cell(grid.rows[i], column)) == 0 || grid.rows[i].cells.size() < 2))
      continue;
    const int fitness = fitness_for_files(cell(grid.rows[i], column));
    if (!found.header || fitness > found.fitness || (fitness == found.fitness && found.has_endings))
      found.header = i, found.fitness = fitness;
  }
  return found;
}

// Small numbers and single words name pictures by chance, so they count only under a fitting name.
bool is_possible(const Candidate& found) {
  if (found.known == 0) return found.has_endings || (found.fitness > 1 && found.header.value_or(0) == 0);
  return found.fitness > 0 || found.has_endings || (!found.only_numbers && found.known > 1);
}

// Rows of a picture, four corners and a class, as keras-retinanet reads them.
bool are_box_rows(std::span<const Row> rows) {
  return std::ranges::all_of(rows, [](const Row& row) {
    const auto value = [&](std::size_t column) { return number(cell(row, column)); };
    const bool is_background = std::ranges::count(row.cells, Cell{}) + 1 == std::ssize(row.cells);
    return is_background || (value(1) && value(2) && value(3) >= value(1) && value(4) >= value(2) &&
                             !cell(row, 5).empty() && !value(5));
  });
}

void name_columns(Table& table, const Row* header, bool has_endings, std::size_t width) {
  // Without a header, the second of two columns is the label, if more than chance speaks for the first.
  const bool has_label =
      width == 2 && (has_endings || is_named_as_labels(table.file.name) || !table.file.split().empty());
  std::set<std::string> taken;
  for (std::size_t i = 0; i < width; ++i) {
    std::string name(header != nullptr        ? cell(*header, i)
                     : i == table.file_column ? "file"
                     : has_label              ? "label"
                                              : "");
    if (i == 0 && name.starts_with('#')) name = trimmed(name.substr(1));
    if (name.empty()) name = fmt::format("column_{}", i + 1);
    while (!taken.insert(io::lower(name)).second) name = fmt::format("{}_{}", name, i + 1);
    table.columns.push_back(name);
  }
}

void take_rows(Table& table, Grid& grid, const Candidate& found) {
  const std::optional<std::size_t>& header_place = found.header;
  Row header = header_place ? grid.rows[*header_place] : Row{};
  // R and CelebA give the first column no name, nor a cell for one.
  if (header_place && found.column == 0 && found.fitness == 0 &&
      header.cells.size() + 1 == usual_width(grid.rows))
    header.cells.insert(header.cells.begin(), {"file"});
  std::size_t width = header_place ? header.cells.size() : usual_width(grid.rows);
  const std::span<Row> rows = std::span(grid.rows).subspan(header_place ? *header_place + 1 : 0);
  // A spreadsheet may add empty columns at the end.
  const auto is_unused = [&](std::size_t column) {
    return cell(header, column).empty() &&
           std::ranges::all_of(rows, [&](const Row& row) { return cell(row, column).empty(); });
  };
  while (width > table.file_column + 1 && is_unused(width - 1)) --width;
  name_columns(table, header_place ? &header : nullptr, found.has_endings, width);
  table.lacks_header = !header_place && found.has_endings;
  if (table.lacks_header && width == 6 && table.file_column == 0 && are_box_rows(rows))
    table.columns = {"file", "xmin", "ymin", "xmax", "ymax", "label"};
  for (Row& row : rows) {
    if (row.cells == header.cells ||
        (cell(row, 0).starts_with('#') && !may_be_picture(cell(row, table.file_column))))
      continue;
    row.number = table.row_count++;
    while (row.cells.size() > width && row.cells.back().text.empty()) row.cells.pop_back();
    if (row.cells.size() == width) {
      table.rows.push_back(std::move(row));
    } else {
      table.problems.push_back(
          {fmt::format("{}:{}", table.file.name, row.line),
           fmt::format("has {}, but the table has {}", io::count_text(row.cells.size(), "cell"),
                       io::count_text(width, "column"))});
    }
  }
}

// Where spaces part the cells, "img/a 1.jpg 0" is a picture and its label, if the source has that picture.
void join_spaced_name(Row& row, const PictureFinder& finder) {
  const auto last = std::ranges::find_if(row.cells, may_be_picture, &Cell::text);
  if (last == row.cells.begin() || last == row.cells.end() ||
      last->text.find_first_of("/\\") != std::string::npos)
    return;
  std::string name;
  for (auto piece = row.cells.begin(); piece != last; ++piece) name += piece->text + ' ';
  name += last->text;
  if (!finder.knows(name)) return;
  last->text = std::move(name);
  row.cells.erase(row.cells.begin(), last);
}

bool is_json(const LabelFile& file) { return is_one_of(extension(file.name), {"json", "jsonl", "ndjson"}); }

// Whether it is worth reading to its end.
bool begins_as_table(const LabelFile& file, const PictureFinder& finder, const Catalog& catalog) {
  std::string head = file.head(catalog);
  if (is_json(file)) {
    const bool is_list = head.find('[') < head.find('{');
    const bool has_lines = head.find("}\n{") != std::string::npos || head.find("}\r\n{") != std::string::npos;
    return extension(file.name) != "json" || (is_list ? !begins_as_label_studio(head) : has_lines);
  }
  const bool is_whole = file.entry && head.size() == catalog.listing.entries[*file.entry].size;
  if (!is_whole) {
    const bool shows_rows = std::ranges::count(head, '\n') > std::ptrdiff_t{max_title_rows};
    if (!shows_rows) return true;
    head.resize(head.rfind('\n'));
  }
  const TextFile start(file.name, io::as_bytes(head));
  const std::string_view text = trimmed(start.text());
  // The names in a plain list of pictures may have spaces.
  const std::string_view first = text.substr(0, text.find('\n'));
  if (extension(file.name) == "txt" && !is_digits(first) && finder.knows(first)) return false;
  return to_table(file, read_separated(start, true), finder).has_value();
}

io::Bytes parquet_rows(const LabelFile& file, const Catalog& catalog) {
  io::Bytes rows;
  archive::parquet_as_rows(
      file.name, [&](const io::Sink& sink) { file.stream(catalog, max_sheet_bytes, sink); },
      [&](io::ByteSpan piece) { rows.insert(rows.end(), piece.begin(), piece.end()); });
  return rows;
}

}  // namespace

std::optional<Table> to_table(const LabelFile& file, Grid grid, const PictureFinder& finder) {
  if (grid.rows.empty()) return std::nullopt;
  for (Row& row : grid.rows) {
    if (grid.separator == ' ') join_spaced_name(row, finder);
  }
  const std::size_t width = grid.columns.empty() ? usual_width(grid.rows) : grid.columns.size();
  const std::vector<TopRow> top = top_rows(grid);
  std::optional<Candidate> best;
  for (std::size_t column = 0; column < width; ++column) {
    const Candidate found = weigh(grid, top, column, finder);
    if (is_possible(found) && (!best || found.rank() > best->rank())) best = found;
  }
  if (!best) return std::nullopt;
  Table table{.file = file,
              .file_column = best->column,
              .problems = std::move(grid.problems),
              .decimal_commas = grid.separator != ',' && grid.separator != 0,
              .from_parquet = grid.from_parquet,
              .class_names = std::move(grid.class_names)};
  if (grid.columns.empty()) {
    take_rows(table, grid, *best);
  } else {
    Row header;
    for (std::string& name : grid.columns) header.cells.push_back({std::move(name)});
    name_columns(table, &header, best->has_endings, width);
    table.rows = std::move(grid.rows);
    for (Row& row : table.rows) row.number = table.row_count++;
  }
  return table.columns.size() > 1 || table.from_parquet ? std::optional(std::move(table)) : std::nullopt;
}

std::optional<Table> read_table(const LabelFile& file, const PictureFinder& finder, const Catalog& catalog) {
  const bool is_parquet = archive::is_parquet(file.name);
  if (!is_parquet && !begins_as_table(file, finder, catalog)) return std::nullopt;
  std::optional<TextFile> whole;
  whole.emplace(file.name, is_parquet ? parquet_rows(file, catalog) : file.read(catalog, max_sheet_bytes));
  Grid grid = is_parquet || is_json(file) ? read_json_rows(*whole) : read_separated(*whole);
  whole.reset();
  return to_table(file, std::move(grid), finder);
}

}  // namespace lumi_pack::layout
