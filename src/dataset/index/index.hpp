#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dataset/format/pages.hpp"
#include "sample/kind.hpp"

namespace lumi_pack::dataset {

/// One sample's row. It keeps the table that it is in alive.
struct Row {
  std::shared_ptr<const FileTable> table;
  std::uint64_t id = 0;
  std::uint32_t at = 0;
  std::uint64_t position = 0;  ///< `Index::read` leaves this to its caller.

  [[nodiscard]] Record record() const { return (*table)[at]; }
  [[nodiscard]] std::string name() const { return table->name(at); }
};

/// What is known of an id without its row.
struct Spot {
  std::uint64_t position = 0;
  std::int32_t label = -1;
};

/// The columns of the fields that rows must have. In any other, a row may seem to have no value.
using Columns = std::vector<std::string>;
[[nodiscard]] Columns columns_of(std::span<const Field> fields);

/// The samples of a split. Each has an *id*, and a *position* in the order in which they are stored. A
/// question may wait for storage, on up to `threads` threads, and throws what reading throws. One about many
/// samples is quickest if they come in rising runs. Any number of threads may ask at once.
class Index {
 public:
  virtual ~Index() = default;

  [[nodiscard]] virtual std::uint64_t size() const = 0;
  /// Of the samples before a position. It reads nothing, and takes all samples of a section to be alike.
  [[nodiscard]] virtual std::uint64_t bytes_before(std::uint64_t position) const = 0;
  /// These two fill `out`, which is as long as the question.
  virtual void find(std::span<const std::uint64_t> ids, int threads, std::span<Spot> out) const = 0;
  virtual void read(std::span<const std::uint64_t> positions, const Columns& columns, int threads,
                    std::span<Row> out) const = 0;
  /// As `find`, for the ids from `first` on, of which there is at least one. It is for sweeps, and caches
  /// nothing.
  virtual void find_run(std::uint64_t first, std::span<Spot> out) const;
  /// A shard may come several times.
  [[nodiscard]] virtual std::vector<Extent> extents(int threads) const = 0;

  [[nodiscard]] std::vector<Spot> spots(std::span<const std::uint64_t> ids, int threads = 1) const;
  [[nodiscard]] std::vector<Row> rows_at(std::span<const std::uint64_t> positions, const Columns& columns,
                                         int threads = 1) const;
  [[nodiscard]] std::vector<Row> rows_of(std::span<const std::uint64_t> ids, const Columns& columns,
                                         int threads = 1) const;
  /// All rows, by id.
  [[nodiscard]] FileTable whole(const Columns& columns) const;
};

/// `total` * `part` / `whole`, rounded down and without overflow. 0 if `part` is.
[[nodiscard]] inline std::uint64_t share_of(std::uint64_t total, std::uint64_t part, std::uint64_t whole) {
  return part == 0 ? 0 : static_cast<std::uint64_t>(static_cast<__uint128_t>(total) * part / whole);
}

/// A table in memory whose rows are in the order of their ids.
[[nodiscard]] std::shared_ptr<const Index> index_of(FileTable table);

/// One after another, in ids and in positions.
[[nodiscard]] std::shared_ptr<const Index> chained(std::vector<std::shared_ptr<const Index>> indexes);

/// How rows change when they become part of a larger whole.
struct Renumbering {
  std::vector<Field> fields;  ///< Those to keep.
  sample::ClassNumbers classes;
  std::uint32_t first_shard = 0;
  bool turns = false;  ///< Whether the whole has the other `upright`.

  void add(const Row& row, FileTable& whole) const;
};
[[nodiscard]] std::shared_ptr<const Index> renumbered(std::shared_ptr<const Index> index, Renumbering how);

}  // namespace lumi_pack::dataset
