#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "image/planes.hpp"
#include "image/source.hpp"
#include "io/random.hpp"
#include "lumi_pack/transforms.hpp"
#include "transform/samples.hpp"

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

  /// How many samples a View must bring, its own included, or 0 if it needs only the source.
  [[nodiscard]] int samples() const;
  /// Whether the source should have its EXIF rotation applied, whatever the dataset says.
  [[nodiscard]] bool upright() const;

  /// The result's shape if it is the same for every picture.
  [[nodiscard]] std::optional<Shape> fixed_shape() const;

  /// The result's shape for a picture of this height and width, with these random choices.
  /// Throws DataError if a step cannot take such a picture.
  [[nodiscard]] Shape output_shape(const Shape& input, io::Random random = {0}) const;

  /// Writes the result to `out`, which has room for it and is aligned for `dtype()`. `source.shape` is known.
  /// `objects`, unless null, move with the picture, and those that leave it are dropped.
  void run(const image::Source& source, io::Random& random, Objects* objects, std::uint8_t* out) const;

  /// One result of a picture. The first four are as for `run`.
  struct View {
    const Pipeline* pipeline;
    io::Random random;
    Objects* objects;
    std::uint8_t* out;
    std::uint8_t* mask_out = nullptr;  ///< Room for one plane of the result's size, if there is a mask.
    std::span<const LabelledSource> samples;
  };
  /// Gives a part of a picture's mask, as one plane of class numbers in scratch memory.
  using MaskReader = std::function<image::Planes(const image::Rect& part, image::Scratch& scratch)>;

  /// Makes several views, of one mode, and decodes only once what they share. A mask moves by nearest
  /// neighbour, and is 255 where a picture is filled.
  static void run(const image::Source& source, std::span<View> views, const MaskReader& mask = {});

 private:
  class Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace lumi_pack::transform
