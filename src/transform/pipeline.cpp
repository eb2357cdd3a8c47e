// A picture is transformed in two sweeps over its script. The first goes backwards and asks each operation
// which part of its input it needs, so that only that part of the file is decoded. The second goes forwards
// and runs the operations on 8-bit planes. The conversions come last, as one table, while the result is
// written into the batch.

#include "transform/pipeline.hpp"

#include <algorithm>

#include "image/kernels/channels.hpp"
#include "lumi_pack/error.hpp"
#include "transform/canvas.hpp"
#include "transform/geometry.hpp"
#include "transform/values.hpp"

namespace lumi_pack::transform {
namespace {

int channels_of(Mode mode) { return mode == Mode::rgb ? 3 : 1; }

/// Item i is what is needed of the input of operation i, and the last is the whole result.
const Rect* needed_parts(const Script& script, Scratch& scratch) {
  const std::size_t count = script.operations.size();
  auto* parts = scratch.take<Rect>(count + 1);
  parts[count] = {0, 0, script.shape.width, script.shape.height};
  for (std::size_t i = count; i-- > 0;) {
    parts[i] = script.operations[i]->needs(parts[i + 1]);
    image::check_size(std::max(parts[i].width, parts[i + 1].width), parts[i].height);
  }
  return parts;
}

}  // namespace

class Pipeline::Impl {
 public:
  Definitions steps;
  PipelineOptions options;
  Shape shape;
  Values values;

  [[nodiscard]] Script draw(const Shape& input, io::Random& random) const {
    image::check_size(input.width, input.height);
    Script script{{input.height, input.width, channels_of(options.mode)}};
    script.operations.reserve(4);
    for (const DefinitionPtr& step : steps) step->draw(script, random);
    image::check_size(script.shape.width, script.shape.height);
    return script;
  }
};

Pipeline::Pipeline(const Transform& transform, const PipelineOptions& options) {
  const Definitions steps = definitions_of(transform);
  Checker checker;
  for (const DefinitionPtr& step : steps) checker.check(*step);
  if (std::ranges::any_of(options.flip_idx,
                          [&](int index) { return index < 0 || index >= options.flip_idx.size(); }))
    throw UsageError("flip_idx names a keypoint that does not exist");
  Shape shape{0, 0, channels_of(options.mode)};
  for (const DefinitionPtr& step : steps) shape = step->known_shape(shape);
  impl_ = std::make_shared<const Impl>(Impl{steps, options, shape, Values(steps, shape.channels)});
}

DType Pipeline::dtype() const { return impl_->values.dtype(); }

std::optional<Shape> Pipeline::fixed_shape() const {
  if (impl_->shape.width == 0) return std::nullopt;
  return impl_->shape;
}

Shape Pipeline::output_shape(const Shape& input) const {
  io::Random any{0};
  return impl_->draw(input, any).shape;
}

void Pipeline::run(const image::Source& source, io::Random& random, Objects* objects,
                   std::uint8_t* out) const {
  const PipelineOptions& options = impl_->options;
  const image::Picture picture(source);
  Script script = impl_->draw(picture.shape(), random);
  if (objects != nullptr)
    for (const auto& operation : script.operations) operation->move(*objects, options.flip_idx);

  const int reduction = options.dct_scaling ? reduce_first_resize(picture, script) : 1;
  Scratch scratch;
  const Rect* part = needed_parts(script, scratch);
  const Planes decoded = picture.read(*part, reduction, scratch);
  Canvas canvas(options.mode == Mode::grey ? image::to_grey(decoded, scratch) : decoded, scratch);
  for (const auto& operation : script.operations) operation->run(canvas, *++part);

  const Planes target = Planes::packed(out, script.shape);
  const bool direct = impl_->values.unchanged() && (!options.channels_last || target.channels == 1);
  if (const auto left = canvas.finish(direct ? &target : nullptr))
    impl_->values.write(left->planes, left->mirror, options.channels_last, out);
}

}  // namespace lumi_pack::transform
