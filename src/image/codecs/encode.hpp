#pragma once

#include <string_view>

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

}  // namespace lumi_pack::image
