#include "image/jpeg/huffman.hpp"
#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/unescape.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

std::size_t copy_unescaped(io::ByteSpan coded, std::uint8_t* data, std::vector<Escape>& escapes) {
  const std::uint8_t* in = coded.data();
  const std::uint8_t* const end = in + coded.size();
  std::uint32_t size = 0;
  while (in != end) {
    if (end - in >= vector_bytes) {
      const U8 bytes = hn::LoadU(u8, in);
      hn::StoreU(bytes, u8, data + size);
      const auto marks = hn::Eq(bytes, hn::Set(u8, 0xff));
      if (hn::AllFalse(u8, marks)) {
        in += vector_bytes;
        size += vector_bytes;
        continue;
      }
      const auto plain = hn::FindFirstTrue(u8, marks);
      in += plain;
      size += plain;
    } else if (*in != 0xff) {
      data[size++] = *in++;
      continue;
    }
    if (end - in < 2 || (in[1] != 0 && (in[1] & 0xf8) != 0xd0)) break;
    if (in[1] == 0) data[size++] = 0xff;
    escapes.emplace_back() = {size, in[1]};
    in += 2;
  }
  return size;
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(copy_unescaped);

std::size_t unescape(io::ByteSpan coded, std::uint8_t* data, std::vector<Escape>& escapes) {
  escapes.clear();
  return HWY_DYNAMIC_DISPATCH(copy_unescaped)(coded, data, escapes);
}

}  // namespace lumi_pack::image
#endif
