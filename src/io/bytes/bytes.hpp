#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "lumi_pack/error.hpp"

namespace lumi_pack::io {

static_assert(std::endian::native == std::endian::little, "stored numbers are copied as they are");

using Bytes = std::vector<std::uint8_t>;
using ByteSpan = std::span<const std::uint8_t>;

/// Receives a file's content piece by piece. A piece is valid only during the call.
using Sink = std::function<void(ByteSpan)>;

inline ByteSpan as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

inline std::string_view as_text(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <class T>
ByteSpan bytes_of(const std::vector<T>& values) {
  static_assert(std::is_arithmetic_v<T>);
  return {reinterpret_cast<const std::uint8_t*>(values.data()), values.size() * sizeof(T)};
}

/// Appends little-endian values to a buffer.
class ByteWriter {
 public:
  template <class T>
  void put(std::type_identity_t<T> value) {
    static_assert(std::is_arithmetic_v<T>);
    put_bytes({reinterpret_cast<const std::uint8_t*>(&value), sizeof value});
  }
  void put_bytes(ByteSpan bytes) { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }
  /// With its length in front.
  void put_string(std::string_view text) {
    put<std::uint32_t>(text.size());
    put_bytes(as_bytes(text));
  }

  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] Bytes& bytes() { return bytes_; }

 private:
  Bytes bytes_;
};

/// Takes little-endian values from the front of a buffer. Throws DataError at its end.
class ByteReader {
 public:
  explicit ByteReader(ByteSpan bytes) : rest_(bytes) {}

  template <class T>
  T get() {
    static_assert(std::is_arithmetic_v<T>);
    T value;
    std::memcpy(&value, get_bytes(sizeof value).data(), sizeof value);
    return value;
  }
  ByteSpan get_bytes(std::size_t count) {
    if (count > rest_.size()) throw DataError("is cut short");
    const ByteSpan front = rest_.first(count);
    rest_ = rest_.subspan(count);
    return front;
  }
  std::string get_string() { return std::string(as_text(get_bytes(get<std::uint32_t>()))); }

  [[nodiscard]] std::size_t remaining() const { return rest_.size(); }

 private:
  ByteSpan rest_;
};

}  // namespace lumi_pack::io
