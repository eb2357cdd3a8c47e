#pragma once

#include <bit>
#include <compare>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

namespace lumi_pack::io {

/// A string that is only ever replaced as a whole, for lists of millions. It takes 8 bytes where std::string
/// takes 32. Up to 7 characters lie in those, and more on the heap.
class ThinString {
 public:
  ThinString() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands in for std::string.
  ThinString(std::string_view text);
  ThinString(const std::string& text) : ThinString(std::string_view(text)) {}
  ThinString(const char* text) : ThinString(std::string_view(text)) {}
  operator std::string_view() const { return view(); }
  operator std::string() const { return std::string(view()); }
  // NOLINTEND(google-explicit-constructor)

  ThinString(const ThinString& other) : ThinString(other.view()) {}
  ThinString(ThinString&& other) noexcept : word_(std::exchange(other.word_, inline_bit)) {}
  ThinString& operator=(ThinString other) noexcept {
    std::swap(word_, other.word_);
    return *this;
  }
  ~ThinString() {
    if (!is_inline()) delete[] heap();
  }

  [[nodiscard]] std::string_view view() const {
    if (is_inline()) return {reinterpret_cast<const char*>(&word_) + 1, (word_ & 0xff) >> 1};
    const auto length = static_cast<std::uint8_t>(*heap());
    if (length != long_mark) return {heap() + 1, length};
    std::size_t long_length = 0;
    std::memcpy(&long_length, heap() + 1, sizeof long_length);
    return {heap() + 1 + sizeof long_length, long_length};
  }

  [[nodiscard]] bool empty() const { return word_ == inline_bit; }
  [[nodiscard]] std::size_t size() const { return view().size(); }
  [[nodiscard]] const char* data() const { return view().data(); }
  [[nodiscard]] bool starts_with(std::string_view start) const { return view().starts_with(start); }
  [[nodiscard]] bool ends_with(std::string_view end) const { return view().ends_with(end); }
  [[nodiscard]] std::size_t find(auto what) const { return view().find(what); }
  [[nodiscard]] std::size_t rfind(auto what) const { return view().rfind(what); }
  [[nodiscard]] std::string substr(std::size_t start, std::size_t count = std::string::npos) const {
    return std::string(view().substr(start, count));
  }

  friend bool operator==(const ThinString& a, const std::convertible_to<std::string_view> auto& b) {
    return a.view() == std::string_view(b);
  }
  friend std::strong_ordering operator<=>(const ThinString& a,
                                          const std::convertible_to<std::string_view> auto& b) {
    return a.view() <=> std::string_view(b);
  }
  friend std::string operator+(const ThinString& a, std::string_view b) {
    return std::string(a.view()).append(b);
  }
  friend std::string operator+(std::string_view a, const ThinString& b) {
    return std::string(a).append(b.view());
  }
  friend std::string_view format_as(const ThinString& text) { return text.view(); }

 private:
  static_assert(std::endian::native == std::endian::little);
  /// No address from `new` has it. The rest of the first byte is then the length.
  static constexpr std::uintptr_t inline_bit = 1;
  /// On the heap the first byte is the length, or this, which a whole std::size_t follows.
  static constexpr std::uint8_t long_mark = 0xff;

  [[nodiscard]] bool is_inline() const { return (word_ & inline_bit) != 0; }
  [[nodiscard]] const char* heap() const { return std::bit_cast<const char*>(word_); }

  std::uintptr_t word_ = inline_bit;
};

}  // namespace lumi_pack::io
