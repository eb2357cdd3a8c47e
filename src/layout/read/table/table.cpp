// A table with a row for each picture: CSV, TSV, JSON Lines or Parquet. Every column becomes a field.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/placing.hpp"
#include "layout/common/values.hpp"
#include "layout/question.hpp"
#include "layout/read/drawings/class_labels.hpp"
#include "layout/read/masks/meaning.hpp"
#include "layout/read/table/boxes.hpp"
#include "layout/read/table/class_folders.hpp"
#include "layout/read/table/json_cells.hpp"
#include "layout/read/table/labels.hpp"
#include "layout/read/table/odd_cells.hpp"
#include "layout/read/table/types.hpp"

namespace lumi_pack::layout {
namespace {

// Hugging Face names a column of files so.
constexpr std::string_view file_suffix = "_file_name";

constexpr std::size_t max_offered_columns = 6;

bool holds_shapes(const Cell& cell) {
  constexpr std::array keys{
      "\"bbox\":",   "\"box\":",     "\"xmin\":",         "\"x\":",         "\"x1\":",    "\"left\":",
      "\"points\":", "\"polygon\":", "\"segmentation\":", "\"keypoints\":", "\"box2d\":", "\"result\":"};
  return cell.kind == Cell::Kind::nested &&
         std::ranges::any_of(keys, [&](const char* key) { return cell.text.find(key) != std::string::npos; });
}

class TableReader {
 public:
  TableReader(Sheet sheet, const Request& request, Clues& clues, Catalog& catalog)
      : sheet_(std::move(sheet)), request_(request), clues_(clues), catalog_(catalog) {}

  Finding run() {
    catalog_.schema.upright = sheet_.is_of_hugging_face;
    gather_rows();
    check_columns();
    for (const Sheet::Record& record : sheet_.records) samples_.push_back({record.picture});
    for (std::size_t column = 0; column < sheet_.columns.size(); ++column) add_column(column);
    std::string labels = has_masks_ ? "" : choose_label();
    const bool has_label = has_masks_ || !labels.empty();
    if (!has_label) follow_folders();
    const std::size_t row_field = add_unique_field({"row", FieldType::int64}, catalog_);
    for (std::size_t i = 0; i < samples_.size(); ++i)
      samples_[i].set(row_field, number_value(sheet_.records[i].row));

    Labelled labelled{.unusable = std::move(sheet_.unusable), .orphans = std::move(sheet_.orphans)};
    for (std::size_t i = 0; i < samples_.size(); ++i)
      labelled.items.push_back({std::move(samples_[i]), sheet_.records[i].split});
    sheet_.records = {};
    const std::uint64_t rows = labelled.items.size();
    if (!has_label && !sheet_.is_of_parquet) keep_unlisted(labelled);
    const std::uint64_t unlisted = labelled.items.size() - rows;
    add_class_folders(labelled, sheet_.files[0].name, clues_, catalog_);
    Finding finding = place_samples(std::move(labelled), clues_, catalog_);
    label_empty_lists(empty_lists_, request_, catalog_);
    finding.labelled -= std::min(finding.labelled, unlisted);
    finding.sign = sheet_.files[0].name;
    finding.weight = weigh(has_label, finding);
    if (has_masks_) labels = describe_masks(request_, catalog_);
    if (!has_label) labels = catalog_.schema.classes.empty() ? "no label" : "the classes of the folders";
    catalog_.description =
        fmt::format("the table {}{}, with {}{}: {}; EXIF rotation is {}", finding.sign,
                    sheet_.files.size() > 1 ? " and its like" : "", labels, in_splits(catalog_),
                    io::count_text(finding.labelled, "image"),
                    catalog_.schema.upright ? "applied, as by Hugging Face" : "ignored, as by Pillow");
    return finding;
  }

 private:
  [[nodiscard]] bool is_told() const { return !request_.options.label_field.empty(); }

  // A picture's several rows become one record.
  void gather_rows() {
    if (!is_told()) boxes_ = find_box_columns(sheet_);
    if (!has_repeats(sheet_)) return;
    if (boxes_) boxes_->are_sure = true;
    const bool may_differ = is_told() || boxes_ || splits_cells(request_);
    merge_repeats(sheet_, may_differ ? std::nullopt : find_class_column(sheet_), boxes_.has_value(),
                  catalog_);
  }

  // The one that is named as a label, or that the source names the classes of.
  [[nodiscard]] std::optional<std::size_t> class_column() const {
    if (const auto named = find_class_column(sheet_)) return named;
    std::vector<LayoutOptions> answers;
    std::optional<std::size_t> found;
    for (std::size_t i = 0; i < sheet_.columns.size(); ++i) {
      if (!sheet_.class_names.contains(sheet_.columns[i])) continue;
      answers.emplace_back(request_.options).label_field = sheet_.columns[i];
      found = i;
    }
    if (answers.size() > 1)
      throw Question("several columns of " + sheet_.files[0].name + " hold classes", answers);
    return found;
  }

  void check_columns() {
    std::optional<std::size_t> label;
    ColumnUse others = ColumnUse::field;
    if (is_told()) {
      label = sheet_.find({squeezed(request_.options.label_field)});
    } else if (!(boxes_ && boxes_->are_sure)) {
      label = class_column() ? class_column() : sole_column();
      others = label ? ColumnUse::field : ColumnUse::flags;
      if (label) ask_about_namesake(*label);
    }
    for (std::size_t i = 0; i < sheet_.columns.size(); ++i) {
      if (sheet_.names_pictures[i] || (i == label && splits_cells(request_))) continue;
      check_numbers(sheet_, i, i == label ? ColumnUse::label : others, request_, catalog_);
    }
    if (std::ranges::count(sheet_.columns, rare_keys_column) > 0)
      catalog_.warnings.push_back(
          fmt::format("keys that few rows have are gathered in the field {}", rare_keys_column));
  }

  // The second column of a name has its place added to it.
  void ask_about_namesake(std::size_t label) const {
    for (std::size_t i = 0; i < sheet_.columns.size(); ++i) {
      if (io::lower(sheet_.columns[i]) != io::lower(fmt::format("{}_{}", sheet_.columns[label], i + 1)))
        continue;
      const auto agrees = [&](const Sheet::Record& record) { return record.cells[i] == record.cells[label]; };
      if (!std::ranges::all_of(sheet_.records, agrees))
        ask_for_label(fmt::format("has two columns named {}", sheet_.columns[label]), {label, i});
    }
  }

  [[noreturn]] void ask_for_label(std::string_view doubt, const std::vector<std::size_t>& columns,
                                  bool or_none = false) const {
    std::vector<LayoutOptions> answers;
    for (const std::size_t column : columns | std::views::take(max_offered_columns))
      answers.emplace_back(request_.options).label_field = sheet_.columns[column];
    if (or_none) answers.emplace_back(request_.options).layout = table_layout.name;
    throw Question(fmt::format("{} {}", sheet_.files[0].name, doubt), answers);
  }

  // Without a label, a table must hold nothing that looks like one.
  void ask_about_unread_labels() const {
    std::vector<std::size_t> others;
    std::vector<std::size_t> with_shapes;
    for (std::size_t i = 0; i < sheet_.columns.size(); ++i) {
      if (sheet_.names_pictures[i] || !catalog_.schema.find({sheet_.columns[i]})) continue;
      others.push_back(i);
      const auto has_shapes = [&](const Sheet::Record& record) { return holds_shapes(record.cells[i]); };
      if (std::ranges::any_of(sheet_.records, has_shapes)) with_shapes.push_back(i);
    }
    if (!with_shapes.empty())
      ask_for_label("has shapes in a form that is not read as objects; they can stay JSON", with_shapes);
    if (sheet_.lacks_header && !others.empty() && !clues_.has_classes)
      ask_for_label("has no header that says which column is the label", others);
    if (request_.options.layout != "auto" || !request_.options.match.empty() || !is_all_that_labels()) return;
    std::erase_if(others, [&](std::size_t column) { return !could_be_label(sheet_, column); });
    if (!others.empty()) ask_for_label("has no column that is named as a label", others, true);
  }

  // Whether it has a row for nearly every picture, and neither folders nor other files could label those.
  [[nodiscard]] bool is_all_that_labels() const {
    std::size_t pictures = 0;
    std::size_t annotations = 0;
    for (const archive::Entry& entry : catalog_.listing.entries) {
      pictures += is_picture(entry.name);
      annotations += is_one_of(extension(entry.name), {"json", "xml"});
    }
    return !clues_.has_classes && annotations == 0 && 10 * sheet_.records.size() >= 9 * pictures;
  }

  // Returns whether the column names files, which it has then found.
  bool add_files(std::size_t column) {
    const std::string& name = sheet_.columns[column];
    const auto filled = std::ranges::find_if(
        sheet_.records, [&](const Sheet::Record& record) { return !record.cells[column].text.empty(); });
    if (sheet_.names_pictures[column] || filled == sheet_.records.end()) return false;
    const std::string& example = filled->cells[column].text;
    const bool is_mask = !has_masks_ && request_.options.label_field.empty() && may_be_picture(example) &&
                         std::ranges::any_of(name_words(name), is_mask_word);
    const auto find = [&](const Sheet::Record& record) {
      const std::string_view home = sheet_.files[record.file].home();
      const std::optional<std::uint32_t> exact =
          FolderView(catalog_.listing, std::string(home)).file(record.cells[column].text);
      return exact || !is_mask ? exact
                               : clues_.pictures().find(record.cells[column].text, home, record.split).entry;
    };
    const auto is_found = [&](const Sheet::Record& record) {
      return find(record).value_or(record.picture) != record.picture;
    };
    if (!(is_mask || name.ends_with(file_suffix)) || std::ranges::none_of(sheet_.records, is_found))
      return false;
    has_masks_ |= is_mask;
    if (!is_mask) {
      const std::string bare = name.substr(0, name.size() - file_suffix.size());
      if (std::ranges::count(sheet_.columns, bare) == 0) sheet_.columns[column] = bare;
    }
    const std::size_t field =
        is_mask ? catalog_.schema.add_own(FieldType::mask)
                : catalog_.schema.add({sheet_.columns[column], type_of_file(example), 0, true});
    for (std::size_t i = 0; i < samples_.size(); ++i) {
      const Sheet::Record& record = sheet_.records[i];
      const std::optional<std::uint32_t> entry =
          record.cells[column].text.empty() ? std::nullopt : find(record);
      if (!entry && !record.cells[column].text.empty())
        sheet_.reject(record, excerpt(record.cells[column].text) + " is no file in the source", catalog_);
      if (entry) samples_[i].set_file(field, *entry);
    }
    return true;
  }

  void add_column(std::size_t column) {
    if (add_files(column)) return;
    const std::optional<Field> field = field_of(sheet_, column);
    if (!field) return;
    const std::size_t place = catalog_.schema.add(*field);
    for (std::size_t i = 0; i < samples_.size(); ++i)
      samples_[i].set(place, value_of(sheet_.records[i].cells[column], *field, sheet_));
  }

  // The only column besides the pictures', in a table such as "train.csv".
  [[nodiscard]] std::optional<std::size_t> sole_column() const {
    const LabelFile& file = sheet_.files[0];
    if (std::ranges::count(sheet_.names_pictures, false) != 1 ||
        (file.split().empty() && !is_named_as_labels(file.name)))
      return std::nullopt;
    const std::size_t column = std::find(sheet_.names_pictures.begin(), sheet_.names_pictures.end(), false) -
                               sheet_.names_pictures.begin();
    return sheet_.find({"split", "set", "subset", "partition"}) ? std::nullopt : std::optional(column);
  }

  std::string choose_label() {
    if (const std::string& chosen = request_.options.label_field; !chosen.empty() && !samples_.empty()) {
      const std::string name = catalog_.schema.fields[catalog_.schema.place(chosen)].name;
      const auto column = std::ranges::find(sheet_.columns, name);
      if (column == sheet_.columns.end())
        throw UsageError(io::unknown_choice("field", chosen, sheet_.columns));
      return label_by_column(sheet_, column - sheet_.columns.begin(), samples_, request_, empty_lists_,
                             catalog_);
    }
    const auto by = [&](std::optional<std::size_t> column) {
      return column ? label_by_column(sheet_, *column, samples_, request_, empty_lists_, catalog_) : "";
    };
    if (boxes_ && boxes_->are_sure) return label_by_boxes(sheet_, *boxes_, samples_, request_, catalog_);
    std::string found = by(class_column());
    if (found.empty() && !splits_cells(request_)) found = label_by_flags(sheet_, samples_, catalog_);
    if (found.empty()) found = by(sheet_.find({"tags", "text", "caption", "captions"}));
    if (found.empty() && boxes_) found = label_by_boxes(sheet_, *boxes_, samples_, request_, catalog_);
    if (found.empty()) found = by(sole_column());
    if (found.empty()) ask_about_unread_labels();
    if (found.empty() && samples_.empty() &&
        (find_class_column(sheet_) || sole_column() || is_named_as_labels(sheet_.files[0].name)))
      return "labels";
    return found;
  }

  // A table without a label adds fields to what the folders say.
  void follow_folders() {
    if (clues_.has_classes && !sheet_.is_of_parquet) {
      catalog_.schema.classes = clues_.folders.schema.classes;
      for (Sample& sample : samples_) sample.label = clues_.folder_label(sample.entry);
    } else {
      catalog_.warnings.emplace_back(
          "no column is evidently the label, so every label is -1; --label-field NAME chooses one");
    }
  }

  // It also leaves the samples and splits of unlabelled folders as they are.
  void keep_unlisted(Labelled& labelled) const {
    const auto names_split = [](const Labelled::Item& item) { return !item.split.empty(); };
    if (!clues_.folders.schema.classes.empty() || clues_.folders.splits.empty() ||
        std::ranges::any_of(labelled.items, names_split) || has_companions())
      return;
    std::map<std::uint32_t, std::size_t> listed;
    for (std::size_t i = 0; i < labelled.items.size(); ++i) listed[labelled.items[i].sample.entry] = i;
    for (const Split& split : clues_.folders.splits) {
      for (const Sample& sample : split.samples) {
        const auto [place, is_new] = listed.try_emplace(sample.entry, labelled.items.size());
        if (is_new) labelled.items.push_back({sample});
        labelled.items[place->second].split = split.name;
      }
    }
  }

  [[nodiscard]] bool has_companions() const {
    return std::ranges::count(catalog_.schema.fields, true, &Field::beside) > 1;
  }

  Finding::Weight weigh(bool has_label, const Finding& finding) {
    using enum Finding::Weight;
    const Schema& schema = catalog_.schema;
    if (has_masks_) return certain;
    if (sheet_.is_of_parquet) return certain;
    if (!clues_.has_classes) return has_label ? rival : adds_fields;
    if (catalog_.splits.size() > 1 && clues_.folders.splits.size() == 1 &&
        finding.labelled == finding.pictures)
      return rival;
    if (schema.label_is(FieldType::objects) || (schema.label != 0 && !schema.classes.empty())) return rival;
    if (!has_label || schema.label != 0) return adds_fields;
    return clues_.agrees_with_folders(catalog_) && !labels_more_than_folders() ? agrees : rival;
  }

  // As where the test pictures lie in one folder, and only the table knows their classes.
  bool labels_more_than_folders() {
    return std::ranges::any_of(catalog_.splits, [&](const Split& split) {
      return std::ranges::any_of(split.samples, [&](const Sample& sample) {
        return sample.label >= 0 && clues_.folder_label(sample.entry) < 0;
      });
    });
  }

  Sheet sheet_;
  const Request& request_;
  Clues& clues_;
  Catalog& catalog_;
  std::vector<Sample> samples_;  // One for each record.
  std::optional<BoxColumns> boxes_;
  EmptyLists empty_lists_;
  bool has_masks_ = false;
};

std::optional<Finding> read_tables(const Request& request, Clues& clues, Catalog& catalog) {
  std::optional<Sheet> sheet = read_sheet(request, clues, catalog);
  if (!sheet) return std::nullopt;
  return TableReader(std::move(*sheet), request, clues, catalog).run();
}

}  // namespace

const AnnotatedLayout table_layout{"table", read_tables};

}  // namespace lumi_pack::layout
