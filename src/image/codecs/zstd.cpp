#include "image/codecs/zstd.hpp"

#include <fmt/format.h>
#include <zstd.h>

#include <memory>
#include <new>

namespace lumi_pack::image {

std::size_t inflate_zstd(io::ByteSpan frame, std::span<std::uint8_t> to) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  const std::size_t size =
      ZSTD_decompressDCtx(context.get(), to.data(), to.size(), frame.data(), frame.size());
  if (ZSTD_isError(size) != 0)
    throw DataError(fmt::format("has damaged pixels: {}", ZSTD_getErrorName(size)));
  return size;
}

}  // namespace lumi_pack::image
