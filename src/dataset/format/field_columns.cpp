#include "dataset/format/field_columns.hpp"

#include "sample/kinds/objects.hpp"

namespace lumi_pack::dataset {
namespace {

std::string encode_beside(const Beside& file) {
  std::string value;
  for (const std::uint32_t number : {file.offset, file.size}) sample::append_number(number, value);
  sample::append_number(file.checksum, value);
  if (file.width > 0) value += sample::number_value(file.width) + sample::number_value(file.height);
  return value;
}

}  // namespace

std::string column_of(const Field& field) { return field.own ? field.name : "field:" + field.name; }

std::string_view stored_value(const FileTable& table, std::size_t row, const Field& field) {
  return field.type == FieldType::class_number ? table.class_value(row)
                                               : table.named.get(column_of(field), row);
}

std::optional<Beside> find_beside(const FileTable& table, std::size_t row, const Field& field) {
  const std::string_view value = stored_value(table, row, field);
  if (value.empty()) return std::nullopt;
  io::ByteReader in(io::as_bytes(value));
  Beside found{in.get<std::uint32_t>(), in.get<std::uint32_t>(), in.get<std::uint64_t>()};
  if (in.remaining() > 0) found.width = in.get<int>(), found.height = in.get<int>();
  const Record record = table[row];
  if (std::uint64_t{found.offset} + found.size > record.size + record.tail_bytes)
    throw DataError("has a field that is out of range");
  return found;
}

void set_values(FileTable& table, const layout::Sample& sample, const sample::Schema& schema,
                const std::function<Beside(std::uint32_t)>& place) {
  for (std::size_t i = 1; i <= sample.values.size(); ++i) {
    if (sample.get(i).empty()) continue;
    const Field& field = schema.fields.at(i);
    const std::string beside = field.beside ? encode_beside(place(*sample.file(i))) : "";
    table.named.set(column_of(field), table.size() - 1, field.beside ? beside : sample.get(i));
  }
}

void get_values(const FileTable& table, std::size_t row, const sample::Schema& schema, layout::Sample& sample,
                const std::function<std::uint32_t(const Beside&)>& entry_at) {
  for (std::size_t i = 1; i < schema.fields.size() && !table.named.empty(); ++i) {
    const Field& field = schema.fields[i];
    if (!field.beside) {
      sample.set(i, std::string(table.named.get(column_of(field), row)));
    } else if (const std::optional<Beside> found = find_beside(table, row, field)) {
      sample.set_file(i, entry_at(*found));
    }
  }
}

void hash_values(const FileTable& table, std::size_t row, const sample::Schema& schema, io::Hasher& hasher) {
  if (table.named.empty()) return;
  for (const bool is_own : {true, false}) {
    for (const Field& field : schema.fields) {
      if (field.own != is_own) continue;
      const std::string column = column_of(field);
      const std::string_view value = table.named.get(column, row);
      if (value.empty() || (field.type == FieldType::objects && !sample::stored_rows(value).empty()))
        continue;
      hasher.add_string(column);
      const std::size_t start = std::min(value.size(), sizeof(Beside::offset));
      hasher.add_string(field.beside ? value.substr(start, sizeof(Beside::size) + sizeof(Beside::checksum))
                                     : value);
    }
  }
}

}  // namespace lumi_pack::dataset
