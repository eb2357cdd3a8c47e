#include "layout/read/table/parquet_shards.hpp"

#include <fmt/format.h>

#include "archive/parquet.hpp"
#include "layout/common/name_words.hpp"
#include "layout/read/drawings/drawings.hpp"

namespace lumi_pack::layout {

TableSplits::TableSplits(const Request& request) : request_(request) {
  for (const std::string& path : request.options.other_archives) {
    if (archive::is_parquet(path)) (void)of_parquet(path);
  }
}

std::string TableSplits::of(const Table& table) {
  if (!table.from_parquet) return std::string(table.file.split());
  // One that holds pictures has become a folder, or is the source itself.
  std::string path = table.file.name;
  if (!archive::is_parquet(path)) {
    const std::string_view folder = table.file.home();
    path = folder.empty() ? request_.source.filename().string()
                          : fmt::format("{}.parquet", folder.substr(0, folder.size() - 1));
  }
  return of_parquet(path);
}

std::string TableSplits::of_parquet(const std::string& path) {
  const std::string name(stem(path));
  std::string split(LabelFile{path}.split());
  const std::size_t of = name.find("-of-");
  const std::size_t dash = of == std::string::npos || of == 0 ? of : name.rfind('-', of - 1);
  if (dash != std::string::npos && dash > 0 && is_digits(name.substr(dash + 1, of - dash - 1))) {
    const std::string stated = name.substr(0, dash);
    const bool is_told_by_folder = split.empty() && !split_of_folders(path).empty();
    if (!is_told_by_folder && !is_one_of(stated, {"data", "part", "shard"}) && is_fit_split_name(stated))
      split = split_name(stated);
  }
  if (name == "metadata") return split;
  const std::string shard = name.substr(0, of);
  const auto [first, is_new] =
      paths_.try_emplace({split + '/' + std::string(split_of_folders(path)), shard}, path);
  if (is_new) return split;
  throw UsageError(
      fmt::format("{}: {} and {} are of two versions of a dataset; give the folder of one as SOURCE",
                  request_.source.string(), first->second, path));
}

}  // namespace lumi_pack::layout
