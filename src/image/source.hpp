#pragma once

#include <cstddef>
#include <cstdint>

#include <vector>
#include "io/bytes/bytes.hpp"
#include "lumi_pack/image.hpp"

// This layer sees only bytes. What it throws for a bad picture is a DataError with the bare cause, such as
// "is cut short", and the caller puts the file's name in front.
namespace lumi_pack::image {

/// The numbers are stored in indexes.
enum class Encoding : std::uint8_t {
  file = 0,   ///< A picture file, whose content decides the codec.
  raw = 1,    ///< The pixels of an Image.
  zstd = 2,   ///< The same, as one zstd frame.
  tiles = 3,  ///< A picture file that `make_seekable` took apart.
};

/// A table lies in a zip extra field, whose length has 16 bits. Large pictures get fewer points.
constexpr std::size_t max_seek_table_bytes = 65'000;

/// The largest picture file.
constexpr std::uint64_t max_file_bytes = std::uint64_t{1} << 30;

/// A stored picture.
struct Source {
  io::ByteSpan bytes;
  io::ByteSpan seek_table;  ///< From `inspect`, or empty. The pixels are the same either way.
  Encoding encoding = Encoding::file;
  /// As `inspect` gave it: after any rotation, with 1 channel for grey and else 3. Only a file may leave it
  /// 0.
  Shape shape;
  bool upright = false;  ///< Whether EXIF rotation is applied.
  /// The files of further bands, if the picture is stacked from several. `shape` is then the largest one's.
  std::vector<io::ByteSpan> more_bands;
  bool is_scene = false;       ///< Whether it is only ever read in parts, so that its size has no limit.
  DType dtype = DType::uint8;  ///< Of `raw` pixels.
};

}  // namespace lumi_pack::image
