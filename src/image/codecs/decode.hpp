#pragma once

#include "image/source.hpp"

namespace lumi_pack::image {

/// The shape of a picture file as `Source::shape` wants it, from its header alone where the codec allows.
[[nodiscard]] Shape probe(io::ByteSpan file, bool upright);

struct Inspection {
  Shape shape;
  io::Bytes seek_table;  ///< Empty where none helps.
};

/// Reads a picture file through, and throws DataError unless `decode` will accept it.
[[nodiscard]] Inspection inspect(io::ByteSpan file, bool upright);

/// The whole picture, as Pillow's `convert` gives it.
[[nodiscard]] Image decode(const Source& source, Mode mode);

}  // namespace lumi_pack::image
