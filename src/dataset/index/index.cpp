#include "dataset/index/index.hpp"

#include <algorithm>
#include <numeric>

#include "dataset/format/field_columns.hpp"
#include "io/messages/naming.hpp"

namespace lumi_pack::dataset {
namespace {

class TableIndex final : public Index {
 public:
  explicit TableIndex(FileTable table)
      : table_(std::make_shared<FileTable>(std::move(table))),
        ids_(table_->stored_order()),
        positions_(ids_.size()) {
    for (std::uint32_t position = 0; position < ids_.size(); ++position)
      positions_[ids_[position]] = position;
    for (std::size_t id = 0; id < ids_.size(); ++id) {
      const Record record = (*table_)[id];
      bytes_ += record.size + record.tail_bytes;
    }
  }

  std::uint64_t size() const override { return ids_.size(); }
  std::uint64_t bytes_before(std::uint64_t position) const override {
    return share_of(bytes_, position, size());
  }

  void find(std::span<const std::uint64_t> ids, int /*threads*/, std::span<Spot> out) const override {
    for (std::size_t i = 0; i < ids.size(); ++i) out[i] = {positions_[ids[i]], table_->label(ids[i])};
  }

  void read(std::span<const std::uint64_t> positions, const Columns& /*columns*/, int /*threads*/,
            std::span<Row> out) const override {
    for (std::size_t i = 0; i < positions.size(); ++i)
      out[i] = {table_, ids_[positions[i]], ids_[positions[i]]};
  }

  std::vector<Extent> extents(int /*threads*/) const override {
    std::vector<Extent> all;
    for (const std::uint32_t id : ids_) add_to_extents((*table_)[id], all);
    return all;
  }

 private:
  std::shared_ptr<const FileTable> table_;
  std::vector<std::uint32_t> ids_;        // By position.
  std::vector<std::uint32_t> positions_;  // By id.
  std::uint64_t bytes_ = 0;
};

class RenumberedIndex final : public Index {
 public:
  RenumberedIndex(std::shared_ptr<const Index> index, Renumbering how)
      : index_(std::move(index)), how_(std::move(how)) {}

  std::uint64_t size() const override { return index_->size(); }
  std::uint64_t bytes_before(std::uint64_t position) const override { return index_->bytes_before(position); }

  void find(std::span<const std::uint64_t> ids, int threads, std::span<Spot> out) const override {
    index_->find(ids, threads, out);
    renumber(out);
  }

  void find_run(std::uint64_t first, std::span<Spot> out) const override {
    index_->find_run(first, out);
    renumber(out);
  }

  void read(std::span<const std::uint64_t> positions, const Columns& columns, int threads,
            std::span<Row> out) const override {
    index_->read(positions, columns, threads, out);
    const auto table = std::make_shared<FileTable>();
    for (Row& row : out) {
      how_.add(row, *table);
      row = {table, row.id, static_cast<std::uint32_t>(table->size() - 1)};
    }
  }

  std::vector<Extent> extents(int threads) const override {
    std::vector<Extent> all = index_->extents(threads);
    for (Extent& extent : all) extent.shard += how_.first_shard;
    return all;
  }

 private:
  void renumber(std::span<Spot> spots) const {
    for (Spot& spot : spots) spot.label = sample::renumbered(spot.label, how_.classes);
  }

  std::shared_ptr<const Index> index_;
  Renumbering how_;
};

}  // namespace

Columns columns_of(std::span<const Field> fields) {
  Columns columns;
  for (const Field& field : fields) columns.push_back(column_of(field));
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
  return columns;
}

void Index::find_run(std::uint64_t first, std::span<Spot> out) const {
  std::vector<std::uint64_t> ids(out.size());
  std::iota(ids.begin(), ids.end(), first);
  find(ids, 1, out);
}

std::vector<Spot> Index::spots(std::span<const std::uint64_t> ids, int threads) const {
  std::vector<Spot> found(ids.size());
  find(ids, threads, found);
  return found;
}

std::vector<Row> Index::rows_at(std::span<const std::uint64_t> positions, const Columns& columns,
                                int threads) const {
  std::vector<Row> rows(positions.size());
  read(positions, columns, threads, rows);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i].position = positions[i];
  return rows;
}

std::vector<Row> Index::rows_of(std::span<const std::uint64_t> ids, const Columns& columns,
                                int threads) const {
  std::vector<std::uint64_t> positions(ids.size());
  std::ranges::transform(spots(ids, threads), positions.begin(), &Spot::position);
  return rows_at(positions, columns, threads);
}

FileTable Index::whole(const Columns& columns) const {
  std::vector<std::uint64_t> positions(size());
  std::iota(positions.begin(), positions.end(), 0);
  const std::vector<Row> rows = rows_at(positions, columns);
  std::vector<const Row*> by_id(rows.size());
  for (const Row& row : rows) by_id[row.id] = &row;
  FileTable table;
  for (const Row* row : by_id) {
    if (row == nullptr) throw DataError("has an id twice");
    table.add_from(*row->table, row->at);
  }
  return table;
}

std::shared_ptr<const Index> index_of(FileTable table) {
  return std::make_shared<TableIndex>(std::move(table));
}

void Renumbering::add(const Row& row, FileTable& whole) const {
  const std::string name = row.name();
  io::naming(name, [&] {
    Record record = row.record();
    record.shard += first_shard;
    record.label = sample::renumbered(record.label, classes);
    record.turned = record.turned != turns;
    whole.add(name, record);
    if (row.table->named.empty()) return;
    for (const Field& field : fields) {
      const std::string column = column_of(field);
      const std::string_view value = row.table->named.get(column, row.at);
      if (value.empty()) continue;
      const std::string changed = field.own ? sample::kind_of(field).renumbered(field, value, classes) : "";
      whole.named.set(column, whole.size() - 1, field.own ? changed : value);
    }
  });
}

std::shared_ptr<const Index> renumbered(std::shared_ptr<const Index> index, Renumbering how) {
  return std::make_shared<RenumberedIndex>(std::move(index), std::move(how));
}

}  // namespace lumi_pack::dataset
