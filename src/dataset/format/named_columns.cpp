#include "dataset/format/named_columns.hpp"

#include <mutex>

namespace lumi_pack::dataset {

const Strings& NamedColumns::Lazy::all() {
  if (inflated) return values;
  const std::scoped_lock lock(mutex);
  if (inflated) return values;
  ColumnReader in(packed);
  in(values.ends);
  in(values.values);
  if (!values.well_formed()) throw DataError("has a damaged column");
  packed = io::Bytes();
  inflated = true;
  return values;
}

std::string_view NamedColumns::get(std::string_view name, std::size_t row) const {
  const auto found = columns_.find(name);
  return found == columns_.end() ? "" : found->second->get(row);
}

void NamedColumns::set(std::string_view name, std::size_t row, std::string_view value) {
  if (value.empty()) return;
  auto found = columns_.find(name);
  if (found == columns_.end()) found = columns_.emplace(name, std::make_shared<Lazy>()).first;
  found->second->all();
  Strings& values = found->second->values;
  values.ends.resize(row, values.values.size());
  values.add(value);
  bytes_ += sizeof values.ends[0] + value.size();
}

std::vector<std::string> NamedColumns::names() const {
  std::vector<std::string> all;
  all.reserve(columns_.size());
  for (const auto& [name, column] : columns_) all.push_back(name);
  return all;
}

void NamedColumns::write(ColumnWriter& out) const {
  for (const auto& [name, column] : columns_) write(name, out);
}

void NamedColumns::write(const std::string& name, ColumnWriter& out) const {
  const Strings& column = columns_.at(name)->all();
  out(name);
  out(column.ends);
  out(column.values);
}

void NamedColumns::read(ColumnReader& in) {
  while (!in.at_end()) {
    std::string name;
    in(name);
    const std::shared_ptr<Lazy>& column = columns_[name] = std::make_shared<Lazy>();
    column->packed = in.set_aside(2, bytes_);
    column->inflated = false;
  }
}

}  // namespace lumi_pack::dataset
