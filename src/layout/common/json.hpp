#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// JSON that people's tools wrote. Time and memory are in proportion to the text, and keys keep their order.
namespace lumi_pack::layout {

constexpr int max_json_depth = 32;

/// A value in a JsonDocument, which must outlive it. Asked for what it is not, it gives null or nothing.
class JsonValue {
 public:
  enum class Type { null, boolean, number, text, list, object };

  [[nodiscard]] Type type() const;
  [[nodiscard]] bool is(Type wanted) const { return type() == wanted; }
  /// Whether it is other than null.
  explicit operator bool() const { return !is(Type::null); }

  /// It looks through all members. Of two with one key the last counts, as in Python.
  [[nodiscard]] JsonValue operator[](std::string_view key) const;
  [[nodiscard]] std::vector<std::pair<std::string_view, JsonValue>> members() const;
  [[nodiscard]] std::vector<JsonValue> items() const;
  [[nodiscard]] std::string_view text() const;
  /// Also of a number in quotes. True is 1.
  [[nodiscard]] std::optional<double> number() const;
  /// As JSON, without spaces.
  [[nodiscard]] std::string dump() const;

 private:
  friend class JsonDocument;
  std::array<std::uintptr_t, 2> element_{};  // simdjson's, whose header is slow to compile.
};

class JsonDocument {
 public:
  /// The NaN that Python writes is null. Infinity, and a whole number past 64 bits, are texts.
  explicit JsonDocument(std::string_view text);

  /// Null if there is a fault.
  [[nodiscard]] JsonValue root() const& { return root_; }
  JsonValue root() && = delete;
  /// Why the text cannot be read, as a bare cause. Empty if it can.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  std::shared_ptr<void> parser_;
  JsonValue root_;
  std::string fault_;
};

/// A text as JSON.
[[nodiscard]] std::string json_string(std::string_view text);

/// A list or an object of parts that are JSON already. Those of an object are `json_member`s.
[[nodiscard]] std::string json_list(const std::vector<std::string>& items);
[[nodiscard]] std::string json_object(const std::vector<std::string>& members);
[[nodiscard]] std::string json_member(std::string_view key, std::string_view value);

}  // namespace lumi_pack::layout
