#include "pack/pieces/join.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "dataset/format/field_columns.hpp"
#include "dataset/format/make_indexes.hpp"
#include "dataset/join/parts.hpp"
#include "io/bytes/checksum.hpp"
#include "io/messages/text.hpp"
#include "layout/annotated.hpp"
#include "layout/common/folder_view.hpp"
#include "layout/common/name_words.hpp"
#include "layout/layouts.hpp"
#include "layout/read/table/labels.hpp"
#include "layout/training_split.hpp"
#include "pack/pieces/schemas.hpp"
#include "sample/join.hpp"

namespace lumi_pack::packing {
namespace {

// The field in which the table layout numbers the rows of a split through all of its files, or 0.
std::size_t row_field(const sample::Schema& schema) {
  std::size_t found = 0;
  for (std::string name = "row"; const auto place = schema.find({name}); name += '_') found = *place;
  return schema.layout == layout::table_layout.name ? found : 0;
}

// Calls `work`, and adds to its refusal what helps if the pieces are runs of archives.
template <class Work>
auto advising(const std::string& layout_name, Work work) try {
  return work();
} catch (const UsageError& error) {
  if (layout_name == "written") throw;
  throw UsageError(std::string(error.what()) +
                   ". Each piece is read by itself; to read all files as one, pack with one task and, if "
                   "they are many, a larger LUMI_PACK_PIECE_MEMORY");
}

// The field in which a piece has marked its empty lists of classes, or 0.
std::size_t empty_list_field(const sample::Schema& schema) {
  return schema.find({std::string(layout::empty_list_field)}).value_or(0);
}

// Adds the splits in which a sample of the piece has a multi-hot label.
void add_labelled_splits(const dataset::Manifest& piece, const std::filesystem::path& folder,
                         std::set<std::string>& labelled) {
  const dataset::Header& header = piece.header;
  if (!sample::is_multi_hot(header.schema)) return;
  const auto is_known = [&](const std::string& split) { return labelled.contains(split); };
  for (const dataset::Shard& shard : piece.shards) {
    if (std::ranges::all_of(header.splits, is_known)) return;
    const auto file = io::Location(folder / shard.name).open();
    const dataset::ShardTable table = dataset::read_contents(*file, header).table;
    for (std::size_t row = 0; row < table.files.size(); ++row) {
      if (table.splits[row] == dataset::ShardTable::no_split) continue;
      if (!dataset::stored_value(table.files, row, header.schema.fields[header.schema.label]).empty())
        labelled.insert(header.splits[table.splits[row]]);
    }
  }
}

// Rows are numbered through the files of one split. A column may put a training file's row in another split.
std::string split_of_file(const std::string& split, const std::string& sample_name) {
  if (split == "train") return split;
  const std::string folder = io::lower(layout::folder_prefix(sample_name));
  const std::string_view role = layout::split_of_name(split);
  const bool is_named = folder.find(io::lower(split)) != std::string::npos ||
                        (!role.empty() && layout::split_of_name(folder) == role);
  return is_named ? split : "train";
}

// Gives the tables of one piece's shards the joined schema.
class TableChanger {
 public:
  using RowCounts = std::map<std::string, std::int64_t>;

  /// It adds the piece's rows to `rows`. In the `labelled` splits, an empty list of classes gives zeros.
  TableChanger(const dataset::Header& piece, const sample::Schema& joined,
               const std::set<std::string>& labelled, RowCounts& rows)
      : piece_(piece),
        joined_(joined),
        labelled_(labelled),
        convert_(piece.schema, joined),
        rows_(rows),
        rows_before_(rows) {}

  [[nodiscard]] bool is_idle() const { return convert_.is_idle() && row_field_ == 0; }

  dataset::FileTable operator()(const dataset::ShardTable& table, const io::File& shard) {
    dataset::FileTable changed;
    for (std::size_t row = 0; row < table.files.size(); ++row) {
      if (table.splits[row] == dataset::ShardTable::no_split) {
        changed.add_from(table.files, row);
      } else {
        advising(joined_.layout, [&] { add_sample(table, row, shard, changed); });
      }
    }
    return changed;
  }

 private:
  void add_sample(const dataset::ShardTable& table, std::size_t row, const io::File& shard,
                  dataset::FileTable& changed) {
    dataset::Record record = table.files[row];
    layout::Sample sample{.label = record.label};
    std::vector<dataset::Beside> files;
    dataset::get_values(table.files, row, piece_.schema, sample, [&](const dataset::Beside& file) {
      files.push_back(file);
      return files.size() - 1;
    });
    if (row_field_ != 0 && !sample.get(row_field_).empty()) {
      const std::string split = split_of_file(piece_.splits[table.splits[row]], table.files.name(row));
      const std::int64_t number =
          rows_before_[split] + io::ByteReader(io::as_bytes(sample.get(row_field_))).get<std::int64_t>();
      sample.set(row_field_, sample::number_value(number));
      rows_[split] = std::max(rows_[split], number + 1);
    }
    const bool has_empty_list = empty_list_field_ != 0 && !sample.get(empty_list_field_).empty();
    if (has_empty_list) sample.set(empty_list_field_, "");
    sample = convert_(sample, [&](std::uint32_t number) {
      const dataset::Beside& file = files[number];
      const dataset::Part part{table.files.name(row), record.offset + file.offset, file.size, file.checksum};
      return std::string(io::as_text(dataset::read_part(shard, part)));
    });
    if (has_empty_list && labelled_.contains(piece_.splits[table.splits[row]]))
      sample.set(joined_.label, std::string(joined_.classes.size() * sizeof(float), '\0'));
    record.label = sample.label;
    changed.add(table.files.name(row), record);
    dataset::set_values(changed, sample, joined_, [&](std::uint32_t number) { return files[number]; });
  }

  const dataset::Header& piece_;
  const sample::Schema& joined_;
  const std::set<std::string>& labelled_;
  Conversion convert_;
  std::size_t empty_list_field_ = empty_list_field(piece_.schema);
  std::size_t row_field_ = row_field(piece_.schema);
  RowCounts& rows_;
  RowCounts rows_before_;
};

// All but its splits and counts.
dataset::Header joined_header(std::size_t count,
                              const std::function<dataset::Manifest(std::size_t)>& piece_at, Meter& meter) {
  dataset::Header whole;
  SchemaJoiner schemas;
  std::string layout_name;
  std::map<std::string, bool> is_shuffled;
  std::set<std::string> empty_folders;
  std::string bbox_form;  // A piece without boxes has none.
  for (std::size_t i = 0; i < count; ++i) {
    const dataset::Manifest piece = piece_at(i);
    const dataset::Header& header = piece.header;
    whole = {
        .plan = header.plan, .options = header.options, .originals = whole.originals && header.originals};
    if (bbox_form.empty()) bbox_form = header.options.bbox_form;
    layout_name = header.schema.layout;
    advising(layout_name, [&] {
      schemas.add(header.schema, header.piece.value().is_labelled,
                  std::ranges::any_of(header.splits, layout::is_training_split), piece.shards.at(0).name);
    });
    for (const std::string& split : header.splits)
      is_shuffled.try_emplace(split, true).first->second &= header.is_stored_shuffled(split);
    empty_folders.insert(header.empty_folders.begin(), header.empty_folders.end());
    meter.add(0, 0);
  }
  whole.options.bbox_form = bbox_form;
  whole.schema = advising(layout_name, [&] { return schemas.result(); });
  whole.empty_folders.assign(empty_folders.begin(), empty_folders.end());
  for (const auto& [split, shuffled] : is_shuffled) {
    if (shuffled) whole.shuffled_splits.push_back(split);
  }
  return whole;
}

}  // namespace

dataset::Manifest join_pieces(std::size_t count,
                              const std::function<dataset::Manifest(std::size_t)>& piece_at,
                              const std::filesystem::path& folder, Meter& meter) {
  dataset::Header header = joined_header(count, piece_at, meter);
  std::set<std::string> labelled;
  for (std::size_t i = 0; i < count && sample::is_multi_hot(header.schema); ++i) {
    add_labelled_splits(piece_at(i), folder, labelled);
    meter.add(0, 0);
  }
  dataset::Manifest whole;
  TableChanger::RowCounts rows;
  for (std::size_t i = 0; i < count; ++i) {
    dataset::Manifest piece = piece_at(i);
    TableChanger changer(piece.header, header.schema, labelled, rows);
    const dataset::Change change{header.schema, std::ref(changer)};
    if (!changer.is_idle() || piece.indexes.splits.empty()) {
      piece.indexes = dataset::write_indexes(
          piece, folder, [&] { meter.add(0, 0); }, changer.is_idle() ? nullptr : &change);
    }
    piece.indexes.other_part.first_shard = whole.shards.size();
    for (dataset::SplitIndex& split : piece.indexes.splits) {
      split.part.first_shard = whole.shards.size();
      meter.add(split.info.samples, 0);
    }
    whole = i == 0 ? std::move(piece) : dataset::extended(std::move(whole), piece);
  }
  std::ranges::sort(whole.indexes.splits, {},
                    [](const dataset::SplitIndex& split) { return layout::split_order(split.info.name); });
  for (const dataset::SplitIndex& split : whole.indexes.splits) header.splits.push_back(split.info.name);
  header.shard_count = whole.shards.size();
  header.unlisted_files = whole.header.unlisted_files;
  whole.header = std::move(header);
  return whole;
}

}  // namespace lumi_pack::packing
