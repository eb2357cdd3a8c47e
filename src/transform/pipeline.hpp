#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <array>
#include "image/planes.hpp"
#include "image/source.hpp"
#include "io/bytes/random.hpp"
#include "lumi_pack/transforms.hpp"
#include "transform/samples.hpp"

namespace lumi_pack {
struct Sample;
}

namespace lumi_pack::transform {

class Geometry;

/// Is told how a picture moves, once the random choices are made, and makes other things follow.
using Follower = std::function<void(const Geometry&)>;

struct PipelineOptions {
  Mode mode = Mode::rgb;
  bool channels_last = false;
  bool dct_scaling = false;  ///< As in LoaderOptions.
  bool aligned = false;      ///< Whether pictures of other modes must get the same random choices.
  PixelFormat pixels;        ///< With `mode`, as in Field.
};

/// How a picture lies to the others of its sample.
struct Alignment {
  Shape first;    ///< The picture in whose pixels the steps are stated. Zeros for this one.
  int grain = 1;  ///< Crops fall on multiples of so many of those, and so on whole pixels of coarser fields.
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

  /// The result's shape for a picture of this height and width, with these random choices. `first` is as in
  /// Alignment. Throws DataError if a step cannot take such a picture.
  [[nodiscard]] Shape output_shape(const Shape& input, io::Random random, const Shape& first = {},
                                   const Setting* setting = nullptr) const;

  /// The result in memory of its own. `source.shape` is known.
  [[nodiscard]] Sample sample(const image::Source& source, std::uint64_t seed, const Follower& follow = {},
                              const Setting* setting = nullptr) const;

  /// One result of a picture.
  struct View {
    const Pipeline* pipeline;
    io::Random random;                        ///< `run` advances it.
    std::uint8_t* out;                        ///< Room for the result, aligned for `dtype()`.
    Follower follow;                          ///< May be empty.
    std::span<const LabelledSource> samples;  ///< None, or as many as it `wants`.
    Alignment alignment;
    const Setting* setting = nullptr;
    /// The shape that `out` has, if that is larger than the result, which then lies in its top left corner.
    Shape room;
    std::array<double, 9>* map =
        nullptr;  ///< Unless null, it gets the matrix from the picture to the result.
  };

  /// Makes several views, of one mode, and decodes only once what they share.
  static void run(const image::Source& source, std::span<View> views);

 private:
  class Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace lumi_pack::transform
