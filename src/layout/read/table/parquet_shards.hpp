#pragma once

#include "layout/read/table/picture_table.hpp"

// Hugging Face cuts a split into Parquet files with names such as "train-00000-of-00003.parquet".
namespace lumi_pack::layout {

/// Tells the splits of a source's tables, one after another.
class TableSplits {
 public:
  explicit TableSplits(const Request& request);

  /// The one that the table's file is for by its name, or nothing. Throws UsageError for a Parquet file that
  /// has a namesake for the same split, since those are two versions of a dataset.
  [[nodiscard]] std::string of(const Table& table);

 private:
  std::string of_parquet(const std::string& path);

  const Request& request_;
  std::map<std::pair<std::string, std::string>, std::string> paths_;  // By split and name.
};

}  // namespace lumi_pack::layout
