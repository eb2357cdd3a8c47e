#include "layout/read/table/sheet.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/split_lists.hpp"
#include "layout/read/table/json_cells.hpp"

namespace lumi_pack::layout {
namespace {

// lumi_pack.write names each sample's split in this column, which is no field.
constexpr std::string_view own_split_column = ".split";

bool may_be_table(std::string_view path) {
  const std::string ending = extension(path);
  const bool is_output = std::ranges::any_of(name_words(stem(path)), [](const std::string& word) {
    return is_one_of(word, {"submission", "submissions", "prediction", "predictions", "preds"});
  });
  const bool is_fit_text =
      is_named_as_labels(path) || is_split_list(path) || squeezed(stem(path)) == "captions";
  return !is_output &&
         (is_one_of(ending, {"csv", "tsv", "jsonl", "ndjson", "json"}) || (ending == "txt" && is_fit_text));
}

bool is_no_picture(std::string_view path) { return !may_be_picture(path); }

// A column that says "train", "val" or "test" in every row.
std::optional<std::size_t> find_split_column(const Table& table) {
  if (const auto own = std::ranges::find(table.columns, own_split_column); own != table.columns.end())
    return own - table.columns.begin();
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const auto names_split = [&](const Row& row) { return !split_of_name(row.cells[i].text).empty(); };
    const bool is_fit = is_one_of(squeezed(table.columns[i]),
                                  {"split", "set", "subset", "dataset", "partition", "usage", "phase"});
    if (is_fit && 2 * std::ranges::count_if(table.rows, names_split) > std::ssize(table.rows)) return i;
  }
  return std::nullopt;
}

// One table as a sheet.
Sheet to_sheet(Table table, const PictureFinder& finder, std::vector<Problem>& problems) {
  Sheet sheet{{table.file}, table.columns, std::vector<bool>(table.columns.size())};
  sheet.names_pictures[table.file_column] = true;
  sheet.decimal_commas = table.decimal_commas;
  problems = std::move(table.problems);
  const std::optional<std::size_t> split_column = find_split_column(table);
  const bool is_own = split_column && table.columns[*split_column] == own_split_column;
  for (Row& row : table.rows) {
    Sheet::Record record{.line = row.line, .split = std::string(table.file.split())};
    if (split_column) {
      const std::string& written = row.cells[*split_column].text;
      record.split =
          is_own ? split_name(written)
                 : std::string(split_of_word(io::lower(written)).empty() ? written
                                                                         : split_of_word(io::lower(written)));
    }
    const std::string& written = row.cells[table.file_column].text;
    PictureFinder::Match match = finder.find(written, table.file.home(), record.split);
    if (!match.entry && split_column) match = finder.find(written, table.file.home());
    const bool is_fit_split = !record.split.starts_with('.') &&
                              record.split.find_first_of(std::string_view("/\0", 2)) == std::string::npos &&
                              record.split.size() < 200;
    if (!match.entry || !is_fit_split) {
      problems.push_back({sheet.place(record), match.entry
                                                   ? excerpt(record.split) + " cannot be the name of a split"
                                                   : fmt::format("{} {}", excerpt(written), match.fault)});
      continue;
    }
    record.picture = *match.entry;
    record.cells = std::move(row.cells);
    for (Cell& cell : record.cells) cell = as_nested(std::move(cell));
    if (is_own) record.cells[*split_column] = {};
    sheet.records.push_back(std::move(record));
  }
  return sheet;
}

// Columns are matched by name, in any letter case.
void append(Sheet& all, Sheet more) {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < more.columns.size(); ++i) {
    places.push_back(std::ranges::find(all.columns, io::lower(more.columns[i]), io::lower) -
                     all.columns.begin());
    if (places[i] == all.columns.size())
      all.columns.push_back(more.columns[i]), all.names_pictures.push_back(more.names_pictures[i]);
  }
  for (Sheet::Record& record : more.records) {
    std::vector<Cell> cells(all.columns.size());
    for (std::size_t i = 0; i < places.size(); ++i) cells[places[i]] = std::move(record.cells[i]);
    record.cells = std::move(cells);
    record.file = all.files.size();
    all.records.push_back(std::move(record));
  }
  all.files.push_back(more.files[0]);
  all.decimal_commas |= more.decimal_commas;
}

}  // namespace

std::optional<std::size_t> Sheet::find(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (!names_pictures[i] && squeezed(columns[i]) == name) return i;
    }
  }
  return std::nullopt;
}

std::string Sheet::place(const Record& record) const {
  return fmt::format("{}:{}", files[record.file].name, record.line);
}

void Sheet::reject(const Record& record, std::string_view cause, Catalog& catalog) {
  catalog.problems.push_back({place(record), fmt::format("{}; so {} is no sample", cause,
                                                         catalog.listing.entries[record.picture].name)});
  unusable.push_back(record.picture);
}

std::optional<std::size_t> find_class_column(const Sheet& sheet) {
  return sheet.find({"label", "labels", "class", "classname", "labelname", "category", "classes", "classid",
                     "labelid", "categoryid", "target", "choice"});
}

std::optional<std::array<std::size_t, 4>> find_box_columns(const Sheet& sheet) {
  const std::array found{sheet.find({"xmin"}), sheet.find({"ymin"}), sheet.find({"xmax"}),
                         sheet.find({"ymax"})};
  if (std::ranges::count(found, std::optional<std::size_t>()) > 0) return std::nullopt;
  return std::array{*found[0], *found[1], *found[2], *found[3]};
}

std::optional<Sheet> read_sheet(const Request& request, Clues& clues, Catalog& catalog) {
  std::vector<Sheet> sheets;
  std::vector<std::vector<Problem>> problems;
  for (const LabelFile& file : find_label_files(
           request, clues, catalog, request.options.labels.empty() ? may_be_table : is_no_picture)) {
    try {
      if (std::optional<Table> table = read_table(file, clues.pictures(), catalog))
        sheets.push_back(to_sheet(std::move(*table), clues.pictures(), problems.emplace_back()));
    } catch (const DataError& error) {
      // Whether a broken JSON file was a table, only its name tells.
      if (extension(file.name) != "json" || is_named_as_labels(file.name) || !request.options.labels.empty())
        throw;
      catalog.warnings.push_back(fmt::format("passed over {}", error.what()));
    }
  }
  if (sheets.empty()) return std::nullopt;
  const bool any_found =
      std::ranges::any_of(sheets, [](const Sheet& sheet) { return !sheet.records.empty(); });
  std::vector<Claim> claims;
  for (const Sheet& sheet : sheets) {
    const bool has_label = request.options.label_field.empty()
                               ? find_class_column(sheet) || find_box_columns(sheet)
                               : sheet.find({squeezed(request.options.label_field)}).has_value();
    Claim& claim = claims.emplace_back(Claim{sheet.files.data(), has_label});
    for (const Sheet::Record& record : sheet.records) claim.pictures.push_back(record.picture);
  }
  const std::vector<bool> chosen = settle_claims(claims, request, catalog);
  Sheet all;
  for (std::size_t i = 0; i < sheets.size(); ++i) {
    if (any_found && sheets[i].records.empty())
      catalog.warnings.push_back(
          fmt::format("passed over {}, as the source has none of its pictures", sheets[i].files[0].name));
    if (!chosen[i] || (any_found && sheets[i].records.empty())) continue;
    if (sheets[i].files[0].entry) catalog.label_files.push_back(*sheets[i].files[0].entry);
    std::ranges::move(problems[i], std::back_inserter(catalog.problems));
    append(all, std::move(sheets[i]));
  }
  for (Sheet::Record& record : all.records) record.cells.resize(all.columns.size());
  std::ranges::stable_sort(all.records, {}, [&](const Sheet::Record& record) {
    const std::string_view prefix = folder_prefix(catalog.listing.entries[record.picture].name);
    return std::tuple(prefix.substr(0, prefix.size() - 1), record.picture, std::string_view(record.split));
  });
  return all;
}

}  // namespace lumi_pack::layout
