#pragma once

#include <string_view>

#include "image/grid.hpp"
#include "image/source.hpp"

namespace lumi_pack::image {

struct Encoded {
  io::Bytes bytes;
  Encoding encoding = Encoding::file;
  Shape shape;
};

/// Stores a picture as "jpeg" (baseline, 4:2:0, with `quality` from 1 to 100), "png", "raw" or "zstd". The
/// same arguments give the same bytes. Throws UsageError for any other `how` or `quality`.
[[nodiscard]] Encoded encode(const Image& image, std::string_view how, int quality);

enum class TiffCompression { none = 1, deflate = 8, zstd = 50000 };
/// `nodata` is NaN if there is none.
[[nodiscard]] io::Bytes write_tiff(const Grid& values, bool is_rgb, float nodata,
                                   TiffCompression compression);

/// A file with the type and bands of `values`: a 16-bit PNG for "png", and else a TIFF that is uncompressed
/// for "raw" and compressed for "zstd" or "tiff". Throws UsageError if `how` cannot hold the values.
[[nodiscard]] io::Bytes encode_values(const Grid& values, float nodata, std::string_view how);

}  // namespace lumi_pack::image
