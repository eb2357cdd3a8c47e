#pragma once

#include <vector>

#include "io/bytes/bytes.hpp"
#include "lumi_pack/image.hpp"

namespace lumi_pack::image {

/// What the owner of a usable picture should be told.
enum class Remark {
  dropped_bands,  ///< It is among photos, and has bands that are neither shown nor alpha.
  dropped_pages,  ///< It is the first of several pages of one size.
  dark,           ///< It is among photos, and uses so few of its more than 8 bits that it is almost black.
  slow,           ///< `make_seekable` would probably make it load much faster.
  misfit,         ///< It is among deep pictures, and has other bands or a wider type than they.
};

/// `format` is its field's. Finding `dark` takes a decode of such a picture, and so is left out unless
/// `decode`. Throws DataError.
[[nodiscard]] std::vector<Remark> remarks_on(io::ByteSpan file, const PixelFormat& format, bool decode);

}  // namespace lumi_pack::image
