#include "dataset/format/extras.hpp"

namespace lumi_pack::dataset {

std::optional<Beside> find_beside(const FileTable& table, std::size_t row, std::string_view column) {
  const std::string_view value = table.named.get(column, row);
  if (value.empty()) return std::nullopt;
  io::ByteReader in(io::as_bytes(value));
  const Beside found{in.get<std::uint32_t>(), in.get<std::uint32_t>(), in.get<std::uint64_t>()};
  const Record record = table[row];
  if (std::uint64_t{found.offset} + found.size > record.size + record.tail_bytes)
    throw DataError("has a field that is out of range");
  return found;
}

void set_extras(FileTable& table, const layout::Sample& sample, std::string_view objects,
                const Schema& schema, const std::function<Beside(std::uint32_t)>& place) {
  if (!sample.extras) return;
  const std::size_t row = table.size() - 1;
  table.named.set(layout::objects_column, row, objects);
  for (std::size_t i = 0; i < sample.extras->values.size(); ++i) {
    const Field& field = schema.fields.at(i);
    if (!field.beside) table.named.set(layout::column_of(field), row, sample.extras->values[i]);
  }
  for (const layout::Companion& companion : layout::companions_of(sample, schema)) {
    const auto [offset, size, checksum] = place(companion.entry);
    table.named.set(
        companion.column, row,
        layout::number_value(offset) + layout::number_value(size) + layout::number_value(checksum));
  }
}

std::shared_ptr<layout::Extras> get_extras(const FileTable& table, std::size_t row, const Schema& schema,
                                           const std::function<std::uint32_t(const Beside&)>& entry_at) {
  if (table.named.empty()) return nullptr;
  const auto entry_in = [&](std::string_view column) -> std::optional<std::uint32_t> {
    const std::optional<Beside> found = find_beside(table, row, column);
    if (!found) return std::nullopt;
    return entry_at(*found);
  };
  auto extras = std::make_shared<layout::Extras>();
  extras->objects = table.named.get(layout::objects_column, row);
  extras->mask = entry_in(layout::mask_column);
  for (const Field& field : schema.fields) {
    std::string& value = extras->values.emplace_back();
    if (!field.beside) {
      value = table.named.get(layout::column_of(field), row);
    } else if (const auto entry = entry_in(layout::column_of(field))) {
      value = layout::number_value(*entry);
    }
  }
  return extras;
}

void hash_extras(const FileTable& table, std::size_t row, const Schema& schema, io::Hasher& hasher) {
  if (table.named.empty()) return;
  const auto add = [&](std::string_view column, bool beside) {
    const std::string_view value = table.named.get(column, row);
    if (value.empty()) return;
    hasher.add_string(column);
    hasher.add_string(beside ? value.substr(std::min(value.size(), sizeof(Beside::offset))) : value);
  };
  add(layout::objects_column, false);
  add(layout::mask_column, true);
  for (const Field& field : schema.fields) add(layout::column_of(field), field.beside);
}

}  // namespace lumi_pack::dataset
