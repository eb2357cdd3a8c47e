#pragma once

#include "image/source.hpp"

namespace lumi_pack::image {

/// The shape of a picture file as `Source::shape` wants it, from its header alone where the codec allows.
[[nodiscard]] Shape probe(io::ByteSpan file, bool upright);
[[nodiscard]] Shape probe(const Source& source);

struct Inspection {
  Shape shape;
  io::Bytes seek_table;  ///< Empty where none helps.
};

/// Reads a picture file through, and throws DataError unless `decode` will accept it.
[[nodiscard]] Inspection inspect(io::ByteSpan file, bool upright);

/// The whole picture, as a field with that mode and format gives it.
[[nodiscard]] Image decode(const Source& source, Mode mode, const PixelFormat& format = {});

}  // namespace lumi_pack::image
