#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "image/planes.hpp"
#include "image/source.hpp"
#include "io/bytes/random.hpp"
#include "lumi_pack/transforms.hpp"
#include "transform/samples.hpp"

namespace lumi_pack {
struct Sample;
}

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

  [[nodiscard]] Wants wants() const;

  /// The result's shape if it is the same for every picture.
  [[nodiscard]] std::optional<Shape> fixed_shape() const;

  /// The result's shape for a picture of this height and width, with these random choices.
  /// Throws DataError if a step cannot take such a picture.
  [[nodiscard]] Shape output_shape(const Shape& input, io::Random random) const;

  /// The result in memory of its own, with the objects, and the mask if that has pixels.
  /// `source.shape` is known.
  [[nodiscard]] Sample sample(const image::Source& source, std::uint64_t seed, Objects objects = {},
                              const Image& mask = {}) const;

  /// One result of a picture.
  struct View {
    const Pipeline* pipeline;
    io::Random random;  ///< `run` advances it.
    Objects* objects;   ///< Unless null, they move with the picture, and those that leave it are dropped.
    std::uint8_t* out;  ///< Room for the result, aligned for `dtype()`.
    std::uint8_t* mask_out = nullptr;  ///< Room for one plane of the result's size, if there is a mask.
    std::span<const LabelledSource> samples;  ///< None, or as many as it `wants`.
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
