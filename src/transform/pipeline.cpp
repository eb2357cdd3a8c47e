#include "transform/pipeline.hpp"

#include <algorithm>

#include "transform/render.hpp"
#include "transform/values.hpp"

namespace lumi_pack::image {
namespace {

int channels_of(Mode mode) { return mode == Mode::rgb ? 3 : 1; }

/// The result's shape as far as the steps alone decide it. Sizes that depend on the picture are 0.
Shape known_shape(const Transform& transform, Mode mode) {
  Shape shape{0, 0, channels_of(mode)};
  for (const Step& step : transform) {
    std::visit(Overloaded{[&](const Resize& resize) {
                            if (resize.width != 0) {
                              shape = {resize.size, resize.width, shape.channels};
                            } else if (shape.width != 0) {
                              io::Random unused{0};
                              shape = make_plan({resize}, shape, unused).output;
                            }
                          },
                          [&](const Grayscale& grey) { shape.channels = grey.num_output_channels; },
                          [&](const auto& other) {
                            if constexpr (requires { other.height; })
                              shape = {other.height, other.width != 0 ? other.width : other.height,
                                       shape.channels};
                          }},
               step);
  }
  return shape;
}

}  // namespace

class Pipeline::Impl {
 public:
  Transform transform;
  PipelineOptions options;
  Shape shape;
  Values values;

  [[nodiscard]] Plan plan(const Shape& input, io::Random& random) const {
    check_size(input.width, input.height);
    return make_plan(transform, {input.height, input.width, channels_of(options.mode)}, random);
  }
};

Pipeline::Pipeline(const Transform& transform, const PipelineOptions& options) {
  check_steps(transform);
  if (std::ranges::any_of(options.flip_idx,
                          [&](int index) { return index < 0 || index >= options.flip_idx.size(); }))
    throw UsageError("flip_idx names a keypoint that does not exist");
  const Shape shape = known_shape(transform, options.mode);
  impl_ = std::make_shared<const Impl>(Impl{transform, options, shape, Values(transform, shape.channels)});
}

DType Pipeline::dtype() const { return impl_->values.dtype(); }

std::optional<Shape> Pipeline::fixed_shape() const {
  if (impl_->shape.width == 0) return std::nullopt;
  return impl_->shape;
}

Shape Pipeline::output_shape(const Shape& input) const {
  io::Random any{0};
  return impl_->plan(input, any).output;
}

void Pipeline::run(const Source& source, io::Random& random, Objects* objects, std::uint8_t* out) const {
  const PipelineOptions& options = impl_->options;
  const Picture picture(source);
  Plan plan = impl_->plan(picture.shape(), random);
  if (objects != nullptr) move_objects(plan, options.flip_idx, *objects);

  const Planes target = Planes::packed(out, plan.output);
  const bool direct = impl_->values.unchanged() && (!options.channels_last || target.channels == 1);
  Scratch scratch;
  if (const auto left = render(picture, options.mode, std::move(plan), options.dct_scaling,
                               direct ? &target : nullptr, scratch))
    impl_->values.write(left->planes, left->mirror, options.channels_last, out);
}

}  // namespace lumi_pack::image
