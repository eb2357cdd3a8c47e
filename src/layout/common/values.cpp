#include "layout/common/values.hpp"

#include <stdexcept>

#include "layout/common/folder_view.hpp"

namespace lumi_pack::layout {

Values::Values(const Values& other)
    : list_(other.empty() ? nullptr : std::make_unique<std::vector<std::string>>(*other.list_)) {}

void Values::resize(std::size_t count) {
  if (!list_ && count > 0) list_ = std::make_unique<std::vector<std::string>>();
  if (list_) list_->resize(count);
}

void Sample::set(std::size_t field, std::string value) {
  if (field == 0) throw std::out_of_range("the first field is a sample's entry");
  if (value.empty() && field > values.size()) return;
  values.resize(std::max(values.size(), field));
  values.begin()[field - 1] = std::move(value);
}

void Sample::set_file(std::size_t field, std::uint32_t file) { set(field, number_value(file)); }

std::string_view Sample::get(std::size_t field) const {
  return field > 0 && field <= values.size() ? std::string_view(values.begin()[field - 1]) : "";
}

std::optional<std::uint32_t> Sample::file(std::size_t field) const {
  if (field == 0) return entry;
  if (get(field).empty()) return std::nullopt;
  return io::ByteReader(io::as_bytes(get(field))).get<std::uint32_t>();
}

std::vector<Companion> companions_of(const Sample& sample, const Schema& schema) {
  std::vector<Companion> found;
  for (std::size_t field = 1; field <= sample.values.size(); ++field) {
    if (schema.fields.at(field).beside && sample.file(field)) found.push_back({field, *sample.file(field)});
  }
  return found;
}

FieldType type_of_file(std::string_view path) {
  const std::string ending = extension(path);
  if (is_picture(path)) return FieldType::picture;
  if (ending == "txt") return FieldType::text;
  return ending == "json" ? FieldType::json : ending == "npy" ? FieldType::npy : FieldType::bytes;
}

}  // namespace lumi_pack::layout
