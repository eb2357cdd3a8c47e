#pragma once

#include <optional>
#include <vector>

#include "image/codecs/codec.hpp"

namespace lumi_pack::image {

constexpr int gdal_nodata_tag = 42113;

/// What a TIFF's directory says of one page. A *piece* is a strip or a tile.
struct TiffPage {
  /// Where a tag's numbers lie in the file.
  struct List {
    std::uint64_t start = 0;
    std::uint64_t count = 0;
    int bytes = 0;
  };

  std::uint64_t offset = 0;  ///< Of the directory.
  std::uint64_t next = 0;    ///< Of the next page's, or 0.
  std::int64_t width = 0;
  std::int64_t height = 0;
  std::int64_t depth = 1;
  int samples = 1;
  int bits = 1;
  int format = 1;
  int photometric = -1;
  int compression = 1;
  int predictor = 1;
  int fill_order = 1;
  int orientation = 1;
  bool has_alpha = false;
  bool is_aside = false;  ///< Whether it is a smaller copy or a mask of another page.
  bool separate = false;  ///< Whether each sample has pieces of its own.
  bool tiled = false;
  std::int64_t piece_width = 0;
  std::int64_t piece_height = 0;
  List offsets;
  List byte_counts;
  bool has_nodata = false;
  float nodata = NAN;
  /// If above 0, so many pages are the picture's rows. A page's rows are then pixels, and its columns bands.
  std::int64_t pages_as_rows = 0;

  /// Throws DataError if the directory is cut short.
  TiffPage(io::ByteSpan file, std::uint64_t offset);
  /// The first page.
  explicit TiffPage(io::ByteSpan file);

  /// Whether its values stand for themselves, and not for a palette's colours, inks or the like.
  [[nodiscard]] bool has_values() const;
  /// These two are for a page that has values. The first throws DataError.
  [[nodiscard]] Number number() const;
  [[nodiscard]] bool is_photo() const;
};

/// The first page and, unless that is in colour, those right after it that are like it.
[[nodiscard]] std::vector<TiffPage> tiff_stack(io::ByteSpan file);

/// The stored numbers in `part` of a TIFF that a viewer shows as others: one with a palette, with white as 0,
/// or with under 8 bits. One bit of grey gives 0 and 255, as a PNG's does. Nothing for any other file.
[[nodiscard]] std::optional<Grid> tiff_mask_numbers(io::ByteSpan file, const Rect& part, bool is_scene,
                                                    Scratch& scratch);

}  // namespace lumi_pack::image
