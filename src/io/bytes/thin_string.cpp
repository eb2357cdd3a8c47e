#include "io/bytes/thin_string.hpp"

#include <algorithm>

namespace lumi_pack::io {

ThinString::ThinString(std::string_view text) {
  const std::size_t length = text.size();
  if (length < sizeof word_) {
    word_ |= length << 1;
    std::ranges::copy(text, reinterpret_cast<char*>(&word_) + 1);
    return;
  }
  const std::size_t head = length < long_mark ? 1 : 1 + sizeof length;
  char* bytes = new char[head + length];
  bytes[0] = static_cast<char>(std::min<std::size_t>(length, long_mark));
  std::memcpy(bytes + 1, &length, head - 1);
  std::ranges::copy(text, bytes + head);
  word_ = std::bit_cast<std::uintptr_t>(bytes);
}

}  // namespace lumi_pack::io
