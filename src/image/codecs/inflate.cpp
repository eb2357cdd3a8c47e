#include "image/codecs/inflate.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <memory>
#include <new>

namespace lumi_pack::image {

bool inflate_start(io::ByteSpan stream, std::uint8_t* to, std::size_t wanted, std::size_t total) {
  thread_local const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!state) throw std::bad_alloc();
  const auto run = [&](std::size_t room) {
    return libdeflate_zlib_decompress(state.get(), stream.data(), stream.size(), to, room, nullptr);
  };
  // libdeflate stops early only for lack of room, and then does not say how far it came. It writes in order,
  // since later bytes are copied from earlier ones, and scribbles at most a few words ahead. So a mark well
  // past the wanted bytes tells. A match has at most 258 bytes, but a stored block can leave the mark whole.
  constexpr std::string_view mark = "\x9d lumi-pack \xe3";
  constexpr std::size_t margin = 300;
  if (wanted + 2 * margin < total) {
    std::ranges::copy(mark, to + wanted + margin);
    if (run(wanted + 2 * margin) != LIBDEFLATE_INSUFFICIENT_SPACE) return false;
    if (io::as_text({to + wanted + margin, mark.size()}) != mark) return true;
  }
  return run(total) == LIBDEFLATE_SUCCESS;
}

}  // namespace lumi_pack::image
