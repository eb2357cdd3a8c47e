#include "layout/read/table/sheet.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/split_lists.hpp"
#include "layout/read/drawings/drawings.hpp"
#include "layout/read/table/boxes.hpp"
#include "layout/read/table/json_cells.hpp"
#include "layout/read/table/parquet_shards.hpp"

namespace lumi_pack::layout {
namespace {

// Release 0.2.0 of lumi_pack.write named each sample's split in this column, which is no field.
constexpr std::string_view own_split_column = ".split";

bool may_be_table(std::string_view path) {
  const std::string ending = extension(path);
  const bool is_output = std::ranges::any_of(name_words(stem(path)), [](const std::string& word) {
    return is_one_of(word, {"submission", "submissions", "prediction", "predictions", "preds"});
  });
  const bool is_fit_text = is_named_as_labels(path) || is_split_list(path) ||
                           squeezed(stem(path)) == "captions" || squeezed(stem(path)).ends_with("list");
  return !is_output && (is_one_of(ending, {"csv", "tsv", "jsonl", "ndjson", "json", "parquet"}) ||
                        (ending == "txt" && is_fit_text));
}

bool is_no_picture(std::string_view path) { return !may_be_picture(path); }

// A column such as "split" that says "train", "val" or "test" in some row.
std::optional<std::size_t> find_split_column(const Table& table) {
  if (const auto own = std::ranges::find(table.columns, own_split_column); own != table.columns.end())
    return own - table.columns.begin();
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const auto names_split = [&](const Row& row) { return !split_of_name(row.cells[i].text).empty(); };
    const bool is_fit = is_one_of(squeezed(table.columns[i]),
                                  {"split", "set", "subset", "dataset", "partition", "usage", "phase"});
    if (is_fit && (squeezed(table.columns[i]) == "split"
                       ? std::ranges::any_of(table.rows, names_split)
                       : 2 * std::ranges::count_if(table.rows, names_split) > std::ssize(table.rows)))
      return i;
  }
  return std::nullopt;
}

// One table as a sheet, with what is wrong with it.
struct Leaf {
  Sheet sheet;
  std::vector<Problem> problems;
  std::string split;  // That its name or its folder speaks of.
  std::int64_t row_count = 0;
};

Leaf to_leaf(Table table, const std::string& file_split, const PictureFinder& finder) {
  Leaf leaf{{{table.file}, table.columns, std::vector<bool>(table.columns.size())},
            std::move(table.problems),
            file_split.empty() ? std::string(split_of_folders(table.file.name)) : file_split,
            table.row_count};
  Sheet& sheet = leaf.sheet;
  sheet.names_pictures[table.file_column] = true;
  sheet.class_names = std::move(table.class_names);
  sheet.decimal_commas = table.decimal_commas;
  sheet.lacks_header = table.lacks_header;
  sheet.is_of_parquet = table.from_parquet && extension(table.file.name) != "parquet";
  // lp.write of 0.2.0 made such files too, with this column, for pictures that it did not turn.
  const bool is_metadata =
      stem(table.file.name) == "metadata" && std::ranges::count(table.columns, ".split") == 0;
  sheet.is_of_hugging_face =
      table.from_parquet || (is_metadata && table.columns[table.file_column].ends_with("file_name"));
  // A Parquet file's own name says more than a column that it has kept from an earlier life.
  const std::optional<std::size_t> split_column =
      table.from_parquet && !file_split.empty() && file_split != "train" ? std::nullopt
                                                                         : find_split_column(table);
  const bool is_own = split_column && table.columns[*split_column] == own_split_column;
  for (Row& row : table.rows) {
    Sheet::Record record{.line = row.line, .row = row.number, .split = file_split};
    if (split_column && !row.cells[*split_column].text.empty()) {
      const std::string& written = row.cells[*split_column].text;
      const std::string_view usual = is_own ? "" : split_of_word(io::lower(written));
      record.split = usual.empty() ? split_name(written) : usual;
    }
    const std::string& written = row.cells[table.file_column].text;
    PictureFinder::Match match = finder.find(written, table.file.home(), record.split);
    if (!match.entry && (split_column || table.from_parquet)) match = finder.find(written, table.file.home());
    if (!is_fit_split_name(record.split)) {
      leaf.problems.push_back(
          {sheet.place(record), excerpt(record.split) + " cannot be the name of a split"});
    } else if (!match.entry) {
      const Problem problem{sheet.place(record), fmt::format("{} {}", excerpt(written), match.fault)};
      is_absent(match) ? sheet.orphans.push_back({problem, record.split}) : leaf.problems.push_back(problem);
    } else {
      record.picture = *match.entry;
      record.cells = std::move(row.cells);
      for (Cell& cell : record.cells) cell = as_nested(std::move(cell));
      if (is_own) record.cells[*split_column] = {};
      sheet.records.push_back(std::move(record));
    }
  }
  return leaf;
}

// Joins tables as pandas' concat does. Columns are matched by name, in any letter case.
class SheetJoiner {
 public:
  void add(Leaf leaf) {
    Sheet& more = leaf.sheet;
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < more.columns.size(); ++i) {
      const auto [place, is_new] = places_.try_emplace(io::lower(more.columns[i]), all_.columns.size());
      places.push_back(place->second);
      if (!is_new) continue;
      all_.columns.push_back(more.columns[i]);
      all_.names_pictures.push_back(more.names_pictures[i]);
    }
    require_small_table(more.files[0].name, all_.records.size() + more.records.size(), all_.columns.size());
    for (Sheet::Record& record : more.records) {
      std::vector<Cell> cells(all_.columns.size());
      for (std::size_t i = 0; i < places.size(); ++i) cells[places[i]] = std::move(record.cells[i]);
      record.cells = std::move(cells);
      record.file = all_.files.size();
      record.row += rows_before_[leaf.split];
      all_.records.push_back(std::move(record));
    }
    rows_before_[leaf.split] += leaf.row_count;
    for (const auto& [column, names] : more.class_names) {
      if (all_.class_names.try_emplace(column, names).first->second != names)
        throw DataError(fmt::format("{}: names other classes for {} than the files before it",
                                    more.files[0].name, column));
    }
    std::ranges::move(more.orphans, std::back_inserter(all_.orphans));
    all_.files.push_back(more.files[0]);
    all_.decimal_commas |= more.decimal_commas;
    all_.lacks_header |= more.lacks_header;
    all_.is_of_parquet |= more.is_of_parquet;
    all_.is_of_hugging_face |= more.is_of_hugging_face;
  }

  Sheet finish() {
    for (Sheet::Record& record : all_.records) record.cells.resize(all_.columns.size());
    return std::move(all_);
  }

 private:
  Sheet all_;
  std::map<std::string, std::size_t> places_;
  std::map<std::string, std::int64_t> rows_before_;
};

std::vector<Leaf> read_leaves(const Request& request, Clues& clues, Catalog& catalog) {
  std::vector<Leaf> leaves;
  TableSplits splits(request);
  const bool is_told = !request.options.labels.empty();
  for (const LabelFile& file :
       find_label_files(request, clues, catalog, is_told ? is_no_picture : may_be_table)) {
    try {
      std::optional<Table> table = read_table(file, clues.pictures(), catalog);
      if (!table) continue;
      const std::string split = splits.of(*table);
      leaves.push_back(to_leaf(std::move(*table), split, clues.pictures()));
    } catch (const DataError& error) {
      // Whether a broken JSON file was a table, only its name tells.
      if (extension(file.name) != "json" || is_named_as_labels(file.name) || is_told) throw;
      catalog.warnings.push_back(fmt::format("passed over {}", error.what()));
    }
  }
  return leaves;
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

std::optional<Sheet> read_sheet(const Request& request, Clues& clues, Catalog& catalog) {
  std::vector<Leaf> leaves = read_leaves(request, clues, catalog);
  if (leaves.empty()) return std::nullopt;
  // A table that finds no picture and is for no split is about something else, if another does find some.
  const auto is_idle = [](const Leaf& leaf) { return leaf.sheet.records.empty() && leaf.split.empty(); };
  if (std::ranges::any_of(leaves, [](const Leaf& leaf) { return !leaf.sheet.records.empty(); })) {
    Tally idle;
    for (const Leaf& leaf : leaves) {
      if (is_idle(leaf)) idle.add(leaf.sheet.files[0].name);
    }
    idle.warn("passed over, as the source has none of its pictures", "table", catalog);
    std::erase_if(leaves, is_idle);
  }
  std::vector<Claim> claims;
  for (const Leaf& leaf : leaves) {
    const Sheet& sheet = leaf.sheet;
    const bool has_label = request.options.label_field.empty()
                               ? find_class_column(sheet) || find_box_columns(sheet)
                               : sheet.find({squeezed(request.options.label_field)}).has_value();
    Claim& claim = claims.emplace_back(Claim{sheet.files.data(), has_label});
    for (const Sheet::Record& record : sheet.records) claim.pictures.push_back(record.picture);
  }
  const std::vector<bool> chosen = settle_claims(claims, request, catalog);
  SheetJoiner joiner;
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    if (!chosen[i]) continue;
    if (const auto entry = leaves[i].sheet.files[0].entry) catalog.label_files.push_back(*entry);
    std::ranges::move(leaves[i].problems, std::back_inserter(catalog.problems));
    joiner.add(std::move(leaves[i]));
  }
  return joiner.finish();
}

}  // namespace lumi_pack::layout
