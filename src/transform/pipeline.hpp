#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "image/source.hpp"
#include "io/random.hpp"
#include "lumi_pack/transforms.hpp"

namespace lumi_pack::transform {

struct PipelineOptions {
  Mode mode = Mode::rgb;
  bool channels_last = false;
  bool dct_scaling = false;   ///< As in LoaderOptions.
  std::vector<int> flip_idx;  ///< As in Schema.
};

/// Decodes what a transform needs of a picture and writes the result. Any number of threads may share one:
/// each keeps its own scratch memory until it ends.
class Pipeline {
 public:
  /// Throws UsageError for a step with bad arguments or out of place.
  Pipeline(const Transform& transform, const PipelineOptions& options);

  [[nodiscard]] DType dtype() const;

  /// The result's shape if it is the same for every picture.
  [[nodiscard]] std::optional<Shape> fixed_shape() const;

  /// The result's shape for a picture of this height and width, which no random choice changes.
  /// Throws DataError if a step cannot take such a picture.
  [[nodiscard]] Shape output_shape(const Shape& input) const;

  /// Writes the result to `out`, which has room for it and is aligned for `dtype()`. `source.shape` is known.
  /// `objects`, unless null, move with the picture, and those that leave it are dropped.
  void run(const image::Source& source, io::Random& random, Objects* objects, std::uint8_t* out) const;

 private:
  class Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace lumi_pack::transform
