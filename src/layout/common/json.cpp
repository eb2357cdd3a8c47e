#include "layout/common/json.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "layout/common/text_file.hpp"

namespace lumi_pack::layout {
namespace {

using ElementBits = std::array<std::uintptr_t, 2>;

simdjson::dom::element element_of(const ElementBits& bits) {
  return std::bit_cast<simdjson::dom::element>(bits);
}

bool is_past_64_bits(std::string_view word) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc::result_out_of_range && end == word.data() + word.size();
}

// Rewrites what Python allows and simdjson does not. Nothing if it is nested too deeply.
std::optional<std::string> as_standard_json(std::string_view text) {
  int depth = 0;
  std::string out;
  out.reserve(text.size());
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    if (text[start] == '"') {
      end = start + 1;
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
      ++end;
    } else {
      end = std::max(text.find_first_of("\"[]{},: \t\r\n", start), start + 1);
    }
    const std::string_view word = text.substr(start, end - start);
    if (word == "[" || word == "{") ++depth;
    if (word == "]" || word == "}") depth = std::max(depth - 1, 0);
    if (depth > max_json_depth) return std::nullopt;
    if (is_past_64_bits(word) || word == "Infinity" || word == "-Infinity") {
      out += json_string(word);
    } else {
      out += word == "NaN" ? "null" : word;
    }
  }
  return out;
}

}  // namespace

JsonValue::Type JsonValue::type() const {
  if (element_ == ElementBits{}) return Type::null;
  const simdjson::dom::element element = element_of(element_);
  if (element.is_object()) return Type::object;
  if (element.is_array()) return Type::list;
  if (element.is_string()) return Type::text;
  if (element.is_bool()) return Type::boolean;
  return element.is_null() ? Type::null : Type::number;
}

JsonValue JsonValue::operator[](std::string_view key) const {
  JsonValue found;
  if (!is(Type::object)) return found;
  const simdjson::dom::object object = element_of(element_).get_object().value();
  for (const auto member : object) {
    if (member.key == key) found.element_ = std::bit_cast<ElementBits>(member.value);
  }
  return found;
}

std::vector<std::pair<std::string_view, JsonValue>> JsonValue::members() const {
  std::vector<std::pair<std::string_view, JsonValue>> all;
  if (!is(Type::object)) return all;
  const simdjson::dom::object object = element_of(element_).get_object().value();
  for (const auto member : object)
    all.emplace_back(member.key, JsonValue()).second.element_ = std::bit_cast<ElementBits>(member.value);
  return all;
}

std::vector<JsonValue> JsonValue::items() const {
  std::vector<JsonValue> all;
  if (!is(Type::list)) return all;
  const simdjson::dom::array list = element_of(element_).get_array().value();
  for (const simdjson::dom::element item : list)
    all.emplace_back().element_ = std::bit_cast<ElementBits>(item);
  return all;
}

std::string_view JsonValue::text() const {
  return is(Type::text) ? element_of(element_).get_string().value() : std::string_view();
}

std::optional<double> JsonValue::number() const {
  if (is(Type::number)) return element_of(element_).get_double().value();
  if (is(Type::boolean)) return element_of(element_).get_bool().value() ? 1 : 0;
  return layout::number(text());
}

std::string JsonValue::dump() const {
  return is(Type::null) ? "null" : simdjson::minify(element_of(element_));
}

JsonDocument::JsonDocument(std::string_view text) {
  const auto parser = std::make_shared<simdjson::dom::parser>();
  parser_ = parser;
  simdjson::dom::element root;
  const auto parse = [&](std::string_view json) {
    const simdjson::error_code error = parser->allocate(json.size() + 32, max_json_depth + 1);
    if (error != simdjson::SUCCESS) return error;
    return json.empty() ? simdjson::EMPTY : parser->parse(json.data(), json.size()).get(root);
  };
  simdjson::error_code error = parse(text);
  if (error != simdjson::SUCCESS) {
    const std::optional<std::string> standard = as_standard_json(text);
    error = standard ? parse(*standard) : simdjson::DEPTH_ERROR;
  }
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error == simdjson::SUCCESS) {
    root_.element_ = std::bit_cast<ElementBits>(root);
  } else if (error == simdjson::DEPTH_ERROR) {
    fault_ = fmt::format("is nested past the limit of {} levels", max_json_depth);
  } else {
    fault_ = "is cut short, or is not valid JSON";
  }
}

std::string json_string(std::string_view text) {
  std::string out = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') out += '\\';
    if (static_cast<unsigned char>(letter) < 0x20) {
      out += fmt::format("\\u{:04x}", static_cast<int>(letter));
    } else {
      out += letter;
    }
  }
  return out + '"';
}

std::string json_list(const std::vector<std::string>& items) {
  return fmt::format("[{}]", fmt::join(items, ","));
}

std::string json_object(const std::vector<std::string>& members) {
  return fmt::format("{{{}}}", fmt::join(members, ","));
}

std::string json_member(std::string_view key, std::string_view value) {
  return fmt::format("{}:{}", json_string(key), value);
}

}  // namespace lumi_pack::layout
