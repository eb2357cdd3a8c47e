#include "archive/inflate.hpp"

#define ZLIB_CONST
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "archive/libarchive.hpp"

namespace lumi_pack::archive {
namespace {

constexpr std::string_view gzip_magic = "\x1f\x8b";
constexpr std::uint64_t piece_bytes = 1 << 20;

class Inflater {
 public:
  Inflater(const Region& data, bool gzip, std::uint64_t buffer_bytes)
      : data_(data), gzip_(gzip), buffer_bytes_(buffer_bytes) {
    if (inflateInit2(&stream_, gzip ? MAX_WBITS + 16 : -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  void run(const io::Sink& sink) {
    data_.stream(0, data_.size(), [&](io::ByteSpan piece) { feed(piece, sink); });
    if (!ended_) data_.fail("is cut short");
  }

 private:
  void feed(io::ByteSpan piece, const io::Sink& sink) {
    stream_.next_in = piece.data();
    stream_.avail_in = piece.size();
    while (stream_.avail_in != 0 || (!ended_ && stream_.avail_out == 0)) {
      if (ended_) {
        // gzip files can be joined end to end. Other bytes after the end are padding.
        padding_ = padding_ || !gzip_ || stream_.next_in[0] != gzip_magic[0];
        if (padding_) return;
        inflateReset(&stream_);
      }
      stream_.next_out = buffer_.get();
      stream_.avail_out = buffer_bytes_;
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
        data_.fail(fmt::format("is damaged: {}", stream_.msg != nullptr ? stream_.msg : zError(status)));
      }
      ended_ = status == Z_STREAM_END;
      sink({buffer_.get(), stream_.next_out});
    }
  }

  const Region& data_;
  bool gzip_;
  std::uint64_t buffer_bytes_;
  std::unique_ptr<std::uint8_t[]> buffer_ = std::make_unique_for_overwrite<std::uint8_t[]>(buffer_bytes_);
  z_stream stream_{};
  bool ended_ = false;
  bool padding_ = false;
};

}  // namespace

void inflate_deflate(const Region& data, std::uint64_t expected_bytes, const io::Sink& sink) {
  // zlib's quick loop runs only while there is room for a longest match.
  Inflater(data, false, std::min(expected_bytes, piece_bytes) + 258).run(sink);
}

bool is_compressed(io::ByteSpan head) {
  // The last is the frame that pzstd begins with.
  constexpr auto magics = std::to_array<std::string_view>(
      {gzip_magic, "BZh", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"});
  return std::ranges::any_of(magics, [&](auto magic) { return io::as_text(head).starts_with(magic); });
}

void inflate_file(const Region& file, const io::Sink& sink) {
  // libarchive does not check gzip's CRC, and a tar has none of its own.
  if (io::as_text(file.read(0, gzip_magic.size())) == gzip_magic) {
    return Inflater(file, true, piece_bytes).run(sink);
  }
  Libarchive input(file, piece_bytes);
  archive_read_support_filter_bzip2(input.get());
  archive_read_support_filter_xz(input.get());
  archive_read_support_filter_zstd(input.get());
  archive_read_support_format_raw(input.get());
  input.open();
  if (input.next() != nullptr) input.stream(0, sink);
}

}  // namespace lumi_pack::archive
