#pragma once

#include "image/codecs/codec.hpp"
#include "image/codecs/raster.hpp"

namespace lumi_pack::image {

/// A PNG's header and where its chunks lie. The spans point into the file.
struct Png {
  struct Chunk {
    io::ByteSpan whole;  ///< With its length, name and checksum.

    [[nodiscard]] std::string_view name() const { return io::as_text(whole).substr(4, 4); }
    [[nodiscard]] io::ByteSpan content() const { return whole.subspan(8, whole.size() - 12); }
    [[nodiscard]] bool intact() const;
  };

  /// Throws DataError if the header is broken.
  explicit Png(io::ByteSpan file);

  [[nodiscard]] Header header() const;
  [[nodiscard]] Palette palette() const;
  /// How many of the first bands make the colour.
  [[nodiscard]] int colour_bands() const { return layout.bands < 3 ? 1 : 3; }
  /// The content of the first chunk of that name, or none.
  [[nodiscard]] io::ByteSpan find(std::string_view name) const;

  /// The values, of which at least those in `part` are right.
  [[nodiscard]] Raster read(const Rect& part, Scratch& scratch) const;

  /// Calls `visit` with each whole chunk, up to IEND, until it returns false.
  template <class Visit>
  void walk(Visit&& visit) const {
    for (io::ByteSpan rest = file.subspan(8); rest.size() >= 12;) {
      const std::uint64_t size = 12 + number_at(rest, 0, 4, true);
      if (size > rest.size()) return;
      const Chunk chunk{rest.first(size)};
      if (!visit(chunk) || chunk.name() == "IEND") return;
      rest = rest.subspan(size);
    }
  }

  io::ByteSpan file;
  std::int64_t width = 0;
  std::int64_t height = 0;
  int colour_type = 0;
  Raster layout;  ///< Without data.
};

/// All the values, by libpng, whose opinion of a damaged file this throws as a DataError.
[[nodiscard]] Raster read_with_libpng(const Png& png, Scratch& scratch);

}  // namespace lumi_pack::image
