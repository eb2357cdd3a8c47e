#include "dataset/format/columns.hpp"

#include <zstd.h>

#include <memory>
#include <new>

namespace lumi_pack::dataset {
namespace {

constexpr int zstd_level = 3;
// A zstd block of 128 KiB takes at least 4 bytes, so a frame that claims more than this is lying.
constexpr std::uint64_t max_expansion = 1 << 15;

// Making a context takes longer than a small column does.
ZSTD_CCtx* compressor() {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> own(ZSTD_createCCtx(),
                                                                              ZSTD_freeCCtx);
  if (!own) throw std::bad_alloc();
  return own.get();
}

ZSTD_DCtx* inflater() {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> own(ZSTD_createDCtx(),
                                                                              ZSTD_freeDCtx);
  if (!own) throw std::bad_alloc();
  return own.get();
}

}  // namespace

ColumnWriter::ColumnWriter() { out_.put_bytes(io::as_bytes(columns_magic)); }

void ColumnWriter::put(io::ByteSpan bytes) {
  io::Bytes packed(ZSTD_compressBound(bytes.size()));
  const std::size_t size =
      ZSTD_compressCCtx(compressor(), packed.data(), packed.size(), bytes.data(), bytes.size(), zstd_level);
  if (ZSTD_isError(size)) throw std::bad_alloc();
  out_.put<std::uint64_t>(bytes.size());
  out_.put<std::uint64_t>(size);
  out_.put_bytes({packed.data(), size});
}

ColumnReader::ColumnReader(io::ByteSpan bytes) : in_(bytes) {
  if (io::as_text(in_.get_bytes(columns_magic.size())) != columns_magic) throw DataError("is not an index");
}

ColumnReader::Frame ColumnReader::next_frame() {
  const auto plain_bytes = in_.get<std::uint64_t>();
  const io::ByteSpan packed = in_.get_bytes(in_.get<std::uint64_t>());
  if (plain_bytes / max_expansion > packed.size()) throw DataError("has a column of impossible size");
  return {plain_bytes, packed};
}

io::Bytes ColumnReader::set_aside(int count, std::size_t& plain_bytes) {
  io::ByteReader start = in_;
  for (int i = 0; i < count; ++i) plain_bytes += next_frame().plain_bytes;
  io::ByteWriter out;
  out.put_bytes(io::as_bytes(columns_magic));
  out.put_bytes(start.get_bytes(start.remaining() - in_.remaining()));
  return std::move(out.bytes());
}

void ColumnReader::inflate(const Frame& frame, std::span<std::uint8_t> out) {
  const std::size_t size =
      ZSTD_decompressDCtx(inflater(), out.data(), out.size(), frame.packed.data(), frame.packed.size());
  if (ZSTD_isError(size) || size != frame.plain_bytes) throw DataError("has a damaged column");
}

}  // namespace lumi_pack::dataset
