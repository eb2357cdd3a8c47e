#pragma once

#include "image/codecs/codec.hpp"
#include "image/codecs/tiff_file.hpp"

namespace lumi_pack::image {

/// What the bands of a TIFF mean.
struct TiffColours {
  /// Throws DataError if they are no colours that can be shown.
  explicit TiffColours(TiffFile& tiff);

  int bands = 1;  ///< How many of the first bands make the colour: 1, 3, or 4 for CMYK.
  Palette palette;
  bool by_libtiff = false;  ///< YCbCr and CIELAB, which libtiff converts.

  [[nodiscard]] int channels() const { return bands > 1 || palette.channels == 3 ? 3 : 1; }
};

}  // namespace lumi_pack::image
