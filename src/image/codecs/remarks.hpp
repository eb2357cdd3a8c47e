#pragma once

#include <vector>

#include "io/bytes/bytes.hpp"

namespace lumi_pack::image {

/// What the owner of a usable picture should be told.
enum class Remark {
  dropped_bands,  ///< It has bands that are neither shown nor alpha.
  dropped_pages,  ///< It is the first of several pages of one size.
  dark,           ///< It has more than 8 bits, but uses so few of them that it is almost black.
  slow,           ///< `make_seekable` would probably make it load much faster.
};

/// Finding `dark` takes a decode of such a picture, and so is left out unless `decode`. Throws DataError.
[[nodiscard]] std::vector<Remark> remarks_on(io::ByteSpan file, bool decode);

}  // namespace lumi_pack::image
