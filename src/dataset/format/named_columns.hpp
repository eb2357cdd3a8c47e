#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "dataset/format/columns.hpp"
#include "io/threads/fork_safe_mutex.hpp"

namespace lumi_pack::dataset {

/// The columns at the end of a table. Each has a name, and a run of bytes for each row, which
/// is empty unless it was set. A column that was read stays compressed until somebody looks at it. Any number
/// of threads may look at once. Copies share their columns, so only an original may be set.
class NamedColumns {
 public:
  [[nodiscard]] bool empty() const { return columns_.empty(); }

  [[nodiscard]] std::vector<std::string> names() const;
  /// In memory, once all are inflated.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// Throws DataError, with the bare cause, if the column is damaged.
  [[nodiscard]] std::string_view get(std::string_view name, std::size_t row) const;
  /// Each column's rows must be set in rising order.
  void set(std::string_view name, std::size_t row, std::string_view value);

  /// Calls `visit(name, value)` for each value that a row has, in the order of the names.
  template <class Visit>
  void for_each(std::size_t row, Visit&& visit) const {
    for (const auto& [name, column] : columns_) {
      if (const std::string_view value = column->get(row); !value.empty()) visit(name, value);
    }
  }

  /// They are the end of a table.
  void write(ColumnWriter& out) const;
  void write(const std::string& name, ColumnWriter& out) const;
  void read(ColumnReader& in);

 private:
  struct Lazy {
    io::Bytes packed;
    Strings values;
    std::atomic<bool> inflated = true;
    io::ForkSafeMutex mutex;

    const Strings& all();
    std::string_view get(std::size_t row) { return row < all().size() ? values.text(row) : ""; }
  };

  std::map<std::string, std::shared_ptr<Lazy>, std::less<>> columns_;
  std::size_t bytes_ = 0;
};

}  // namespace lumi_pack::dataset
