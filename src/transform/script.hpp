#pragma once

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "image/kernels/warp.hpp"
#include "image/planes.hpp"
#include "io/bytes/random.hpp"
#include "transform/samples.hpp"

namespace lumi_pack::transform {

using image::Planes;
using image::Rect;
using image::Scratch;

class Canvas;
class DeepCanvas;

/// What a mask shows where there is no picture.
constexpr std::array mask_fill{255, 255, 255};

/// How many pixels of one picture there are to a pixel of another.
struct Scale {
  double x = 1;
  double y = 1;
};

/// One thing that is done to one picture, with every size known and every random choice made.
class Operation {
 public:
  virtual ~Operation() = default;

  /// The part of the input that `part` of the output depends on. Only a first operation may need none.
  [[nodiscard]] virtual Rect needs(const Rect& part) const = 0;

  /// Turns `needs(part)` of the input, which is on the canvas, into `part` of the output.
  virtual void run(Canvas& canvas, const Rect& part) const = 0;
  /// The same for a deep picture. By default it throws UsageError.
  virtual void run_deep(DeepCanvas& canvas, const Rect& part) const;

  /// Makes its places those in a picture of another size. `input` and `output` have their new sizes, which
  /// are so many times the old ones.
  virtual void rescale(const Scale& /*in*/, const Scale& /*out*/) {}
  /// Whether it exchanges rows and columns.
  [[nodiscard]] virtual bool transposes() const { return false; }

  /// Moves the objects as `run` moves the picture. `flip_idx` is as in Schema.
  virtual void move(Objects& objects, const std::vector<int>& flip_idx) const = 0;

  /// Takes a place in the input to that in the output. NaN if there is no one such map.
  [[nodiscard]] virtual image::Homography map() const = 0;

  /// The operation that moves a mask in the same way and makes up no class, or null if nothing moves.
  [[nodiscard]] virtual std::unique_ptr<Operation> for_mask() const = 0;

  Shape input;  ///< These two are set by the script.
  Shape output;
};

/// An operation that leaves every pixel in its place.
class Recolouring : public Operation {
 public:
  void move(Objects& /*objects*/, const std::vector<int>& /*flip_idx*/) const final {}
  [[nodiscard]] std::unique_ptr<Operation> for_mask() const final { return nullptr; }
  [[nodiscard]] image::Homography map() const final { return {}; }
};

/// What a transform does to one picture.
struct Script {
  Shape shape;  ///< After the operations so far.
  std::vector<std::unique_ptr<Operation>> operations;
  bool converted = false;                  ///< Whether a step has turned the pixels into floats.
  bool aligned = false;                    ///< As in PipelineOptions.
  int conversions = 0;                     ///< The steps so far that convert values.
  Samples samples;                         ///< Empty while only the shape is asked for.
  const Setting* setting = nullptr;        ///< May be null.
  BoxFormat box_format = BoxFormat::xyxy;  ///< Of the result. Operations always see corners.
  bool deep = false;           ///< Whether it is for a DeepCanvas, on which conversions are operations too.
  DType dtype = DType::uint8;  ///< Of a deep picture, after the operations so far.
  int grain = 1;               ///< As in Alignment.
  std::string_view no_data_refusal;  ///< If not empty, the error for a file that names a no-data value.

  /// The number of pixels on whose multiples a crop or border must fall here.
  [[nodiscard]] int grain_now() const {
    return shape.width % grain == 0 && shape.height % grain == 0 ? grain : 1;
  }

  template <class Kind, class... Arguments>
  void add(Shape output, Arguments&&... arguments) {
    auto& added = operations.emplace_back(std::make_unique<Kind>(std::forward<Arguments>(arguments)...));
    added->input = std::exchange(shape, output);
    added->output = output;
  }
};

/// Makes a script that was drawn for a picture of the size `drawn` do the same to one of the size `own`.
void rescale(Script& script, const Shape& drawn, const Shape& own);

/// The maps of all operations, one after another.
[[nodiscard]] image::Homography map_of(const Script& script);

/// Item i is what is needed of the input of operation i, and the last is the whole result.
[[nodiscard]] std::vector<Rect> needed_parts(const Script& script);

/// Runs the operations on `input`, which is the first of those `parts`.
[[nodiscard]] Canvas run_script(const Script& script, const std::vector<Rect>& parts, const Planes& input,
                                Scratch& scratch);
void run_script(const Script& script, const std::vector<Rect>& parts, DeepCanvas& canvas);

}  // namespace lumi_pack::transform
