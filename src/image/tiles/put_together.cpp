// A file system must know a file's size before anybody reads it. So a PNG is normally put together without
// compression, which makes its size follow from its form.

#include <libdeflate.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>

#include "image/tiles/original.hpp"

namespace lumi_pack::image {
namespace {

constexpr std::size_t stored_block_bytes = 65'535;

void append(io::Bytes& to, io::ByteSpan bytes) { to.insert(to.end(), bytes.begin(), bytes.end()); }

/// What PNG's filter number `filter` expects a byte to be.
int guess(int filter, int left, int above, int corner) {
  if (filter < 4) return filter == 0 ? 0 : filter == 1 ? left : filter == 2 ? above : (left + above) / 2;
  const auto distance = [&](int value) { return std::abs(left + above - corner - value); };
  if (distance(left) <= std::min(distance(above), distance(corner))) return left;
  return distance(above) <= distance(corner) ? above : corner;
}

/// Each row with the number of its filter: the one of the first `filters` that leaves the smallest bytes.
io::Bytes filtered_rows(const Original& original, int filters) {
  const std::size_t count = original.form.row_bytes();
  const std::size_t step = original.form.pixel_bytes();
  io::Bytes rows((count + 1) * original.form.height);
  io::Bytes tried(count + 1);
  const io::Bytes zeros(count);
  for (std::size_t y = 0; y < original.form.height; ++y) {
    const std::uint8_t* row = &original.values[y * count];
    const std::uint8_t* above = y == 0 ? zeros.data() : row - count;
    std::copy_n(row, count, &rows[y * (count + 1) + 1]);
    std::uint64_t least = UINT64_MAX;
    for (int filter = 0; filters > 1 && filter < filters; ++filter) {
      std::uint64_t cost = 0;
      tried[0] = filter;
      for (std::size_t x = 0; x < count; ++x) {
        tried[x + 1] =
            row[x] - guess(filter, x < step ? 0 : row[x - step], above[x], x < step ? 0 : above[x - step]);
        cost += std::abs(static_cast<std::int8_t>(tried[x + 1]));
      }
      if (cost < least) std::ranges::copy(tried, &rows[y * (count + 1)]);
      least = std::min(least, cost);
    }
  }
  return rows;
}

io::Bytes stored_stream(io::ByteSpan content) {
  io::Bytes stream{0x78, 0x01};
  for (io::ByteSpan rest = content; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), stored_block_bytes);
    stream.push_back(count == rest.size() ? 1 : 0);
    put_number(stream, count, 2, false);
    put_number(stream, ~count, 2, false);
    append(stream, rest.first(count));
    rest = rest.subspan(count);
  }
  put_number(stream, libdeflate_adler32(1, content.data(), content.size()), 4, true);
  return stream;
}

}  // namespace

void put_number(io::Bytes& to, std::uint64_t number, int bytes, bool big_endian) {
  for (int i = 0; i < bytes; ++i) to.push_back(number >> 8 * (big_endian ? bytes - 1 - i : i));
}

void put_png_chunk(io::Bytes& file, std::string_view name, io::ByteSpan content) {
  put_number(file, content.size(), 4, true);
  const std::size_t start = file.size();
  append(file, io::as_bytes(name));
  append(file, content);
  put_number(file, libdeflate_crc32(0, &file[start], file.size() - start), 4, true);
}

io::Bytes zlib_stream(io::ByteSpan content) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> state(
      libdeflate_alloc_compressor(6), libdeflate_free_compressor);
  if (!state) throw std::bad_alloc();
  io::Bytes stream(libdeflate_zlib_compress_bound(state.get(), content.size()));
  stream.resize(
      libdeflate_zlib_compress(state.get(), content.data(), content.size(), stream.data(), stream.size()));
  return stream;
}

// Differences between the numbers of a palette's colours mean nothing.
io::Bytes png_stream(const Original& original) {
  return zlib_stream(filtered_rows(original, original.form.palette.channels == 3 ? 1 : 5));
}

std::uint64_t plain_file_bytes(const Form& form, std::uint64_t head_and_tail_bytes) {
  if (form.wrapping != Wrapping::png) return head_and_tail_bytes + form.row_bytes() * form.height;
  const std::uint64_t rows = (form.row_bytes() + 1) * form.height;
  // A chunk adds 12 bytes, a zlib stream 6, and each block 5.
  return head_and_tail_bytes + 12 + 6 + rows + 5 * ((rows + stored_block_bytes - 1) / stored_block_bytes);
}

io::Bytes put_together(const Original& original, bool compact) {
  const Form& form = original.form;
  io::Bytes file = original.head;
  if (form.wrapping == Wrapping::png) {
    put_png_chunk(file, "IDAT", compact ? png_stream(original) : stored_stream(filtered_rows(original, 1)));
  } else if (form.wrapping == Wrapping::interleaved) {
    append(file, original.values);
  } else {
    for (int band = 0; band < form.bands; ++band) {
      for (std::size_t at = band * form.value_bytes; at < original.values.size(); at += form.pixel_bytes())
        for (int i = 0; i < form.value_bytes; ++i) file.push_back(original.values[at + i]);
    }
  }
  append(file, original.tail);
  return file;
}

}  // namespace lumi_pack::image
