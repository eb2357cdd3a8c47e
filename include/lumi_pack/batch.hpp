#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <array>
#include "lumi_pack/fields.hpp"
#include "lumi_pack/image.hpp"

namespace lumi_pack {

/// Gives `bytes` of memory, aligned for float, for the pictures of one batch. The loader calls it, and lets
/// go of what it returned, only on the thread that calls the loader. It never writes to a batch that it
/// handed out.
using Allocator = std::function<std::shared_ptr<std::uint8_t>(std::size_t bytes)>;

/// One view of one field's pictures, back to back in memory.
struct Images {
  std::shared_ptr<std::uint8_t> data;  ///< As the allocator returned it.
  std::vector<Shape> shapes;           ///< Of each picture. All are equal unless the loader is `ragged`.
  DType dtype = DType::uint8;
  bool channels_last = false;  ///< NHWC, not NCHW.
  /// These two hold the pack's own label, if it is of their kind and no `label_field` was chosen.
  std::vector<Objects> objects;  ///< Of each picture, in its pixels.
  std::vector<Image> masks;      ///< Of each picture, with its size and one channel.
  /// The same as `shapes`, but without what `pad_to` has added on the right and at the bottom.
  std::vector<Shape> sizes;
  /// For each picture a 3 x 3 matrix, by rows. It takes (x, y, 1) from the picture in the source to this one.
  /// It is NaN after Mosaic, and where the original size is not known.
  std::vector<std::array<double, 9>> geometry;
};

/// The place after a batch, for `Loader::confirm`. It means something only to the loader that made it.
struct PassPosition {
  std::uint64_t pass = 0;
  std::uint64_t samples = 0;
};

/// Belongs to whoever holds it, and may outlive its loader.
struct Batch {
  /// One for each picture among `Dataset::image_fields`. With `views`, those of each view in turn.
  std::vector<Images> views;
  std::vector<std::int64_t> labels;  ///< As `Dataset::label` gives them.
  std::vector<std::int64_t> ids;     ///< In the dataset, not in the subset.
  /// For the caller's own augmentation: one for each sample, from the seed, epoch, id and repeat alone.
  std::vector<std::uint64_t> seeds;
  std::size_t padding = 0;  ///< How many samples at the end are repeats that make the ranks equally long.
  PassPosition position;
  /// One for each of `Dataset::label_fields`, and then for each image field that is no picture. Objects,
  /// masks, pictures and arrays follow the pictures' geometry, so with `views` they have each view in turn.
  std::vector<Column> fields;
  std::vector<std::string> names;  ///< As `Dataset::name` gives them.
  /// Of each sample's first picture in the source, before `--resize`. Zeros if the pack has not kept that.
  std::vector<Shape> original_sizes;

  [[nodiscard]] std::size_t size() const { return ids.size(); }
  [[nodiscard]] const Images& images() const { return views.at(0); }
};

}  // namespace lumi_pack
