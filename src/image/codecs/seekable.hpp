#pragma once

#include <optional>

#include "image/source.hpp"

namespace lumi_pack::image {

struct Seekable {
  io::Bytes bytes;
  Encoding encoding = Encoding::file;
  std::uint32_t file_bytes = 0;  ///< For tiles, the size of what `file_of_tiles` gives unless `compact`.
};

/// A picture file without loss in a form from which a crop decodes alone: a baseline JPEG, or tiles. Nothing
/// if it has such a form already, or if it cannot get one. Throws DataError for a damaged file.
[[nodiscard]] std::optional<Seekable> make_seekable(io::ByteSpan file);

/// An ordinary picture file with all that the tiles were made from. Throws DataError.
[[nodiscard]] io::Bytes file_of_tiles(io::ByteSpan tiles, bool compact);

}  // namespace lumi_pack::image
