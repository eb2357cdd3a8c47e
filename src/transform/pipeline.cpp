// A picture is transformed in two sweeps over its script. The first goes backwards and asks each operation
// which part of its input it needs, so that only that part of the file is decoded. The second goes forwards
// and runs the operations on 8-bit planes. The conversions come last, as one table, while the result is
// written into the batch, and then what is painted over the converted values. A deep picture has the same
// script, but it runs on a DeepCanvas, where a conversion is an operation like any other.

#include "transform/pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "image/kernels/channels.hpp"
#include "lumi_pack/dataset.hpp"
#include "lumi_pack/error.hpp"
#include "transform/canvas.hpp"
#include "transform/deep_canvas.hpp"
#include "transform/geometry.hpp"
#include "transform/operations/geometry.hpp"
#include "transform/values.hpp"

namespace lumi_pack::transform {
namespace {

/// A view whose choices are made.
struct Drawn {
  Script script;
  int reduction;
  std::vector<Rect> parts;
};

/// The part of the picture that holds all that the views need, if decoding that is no more work than decoding
/// each.
std::optional<Rect> shared_part(const std::vector<Drawn>& views) {
  Rect all = views.front().parts[0];
  std::int64_t apart = 0;
  for (const Drawn& view : views) {
    if (view.reduction != views.front().reduction) return std::nullopt;
    const Rect& own = view.parts[0];
    const int left = std::min(all.x, own.x);
    const int top = std::min(all.y, own.y);
    all = {left, top, std::max(all.right(), own.right()) - left, std::max(all.bottom(), own.bottom()) - top};
    apart += std::int64_t{own.width} * own.height;
  }
  return std::int64_t{all.width} * all.height <= apart ? std::optional(all) : std::nullopt;
}

}  // namespace

class Pipeline::Impl {
 public:
  Definitions steps;
  PipelineOptions options;
  Shape shape;
  DType dtype;
  std::optional<Values> values;  ///< Only for 8-bit photos.

  [[nodiscard]] Script draw(const Shape& input, io::Random& random, const Alignment& alignment,
                            const Setting* setting, std::span<const LabelledSource> samples = {}) const {
    image::check_size(input.width, input.height);
    const Shape& first = alignment.first.width > 0 ? alignment.first : input;
    Script script{{first.height, first.width, image::channels_of(options.mode, options.pixels)}};
    script.samples = {samples, options.dct_scaling};
    script.aligned = options.aligned;
    script.setting = setting;
    script.deep = !values;
    script.dtype = image::dtype_of(options.mode, options.pixels);
    script.grain = alignment.grain;
    script.operations.reserve(4);
    for (const DefinitionPtr& step : steps) step->draw(script, random);
    rescale(script, first, input);
    image::check_size(script.shape.width, script.shape.height);
    return script;
  }

  void write_deep(const Drawn& view, const image::Picture& picture, const View& to, Scratch& scratch) const {
    const bool has_values =
        (options.mode == Mode::stored && options.pixels.bands > 0) || !picture.header().is_deep;
    DeepCanvas canvas(picture.read_values(options.mode, options.pixels, view.parts[0], scratch),
                      has_values ? picture.header().nodata : NAN, scratch);
    run_script(view.script, view.parts, canvas);
    const auto layout = options.channels_last ? image::Grid::interleaved : image::Grid::planar;
    canvas.write(layout(to.out, image::number_of(dtype), to.room).crop(view.parts.back()));
  }

  void write(const Drawn& view, const Planes& input, const View& to, Scratch& scratch) const {
    Canvas canvas = run_script(view.script, view.parts, input, scratch);
    const Planes target = Planes::packed(to.out, to.room).crop(view.parts.back());
    const bool direct = values->unchanged() && (!options.channels_last || target.channels == 1);
    if (const auto left = canvas.finish(direct ? &target : nullptr))
      values->write(*left, to.room, options.channels_last, to.out, scratch);
    for (const Patch& patch : canvas.patches) values->paint(patch, to.room, options.channels_last, to.out);
  }
};

Pipeline::Pipeline(const Transform& transform, const PipelineOptions& options) {
  const Definitions steps = definitions_of(transform);
  const int bands = image::channels_of(options.mode, options.pixels);
  const DType stored = image::dtype_of(options.mode, options.pixels);
  const bool is_photo = stored == DType::uint8 && (bands == 1 || bands == 3);
  const bool is_deep = !is_photo || takes_of(steps) == Takes::values;
  Checker checker;
  if (is_deep)
    checker = Checker(is_photo ? "a transform with PercentileScale or FillNoData"
                               : image::bands_text(bands, image::number_of(stored)));
  for (const DefinitionPtr& step : steps) checker.check(*step);
  Shape shape{0, 0, bands};
  for (const DefinitionPtr& step : steps) shape = step->known_shape(shape);
  if (shape.channels == 0)
    throw UsageError(
        "the number of channels must not be left to chance; give Grayscale as many as the pictures have");
  Impl impl{steps, options, shape, dtype_after(steps, stored)};
  if (!is_deep) impl.values.emplace(steps, shape.channels);
  std::vector<Arithmetic> trial;  // Making it refuses numbers that do not fit the pictures.
  for (const Conversion* conversion : conversions_of(steps))
    conversion->add_arithmetic(trial, trial.empty() ? stored : trial.back().dtype, shape.channels);
  impl_ = std::make_shared<const Impl>(std::move(impl));
  if (wants().samples > 0 && (options.mode == Mode::stored || !options.pixels.chosen.empty()))
    throw UsageError("Mosaic is for 8-bit photos with all their bands; ask for mode=\"RGB\"");
}

Wants Pipeline::wants() const { return impl_->steps.empty() ? Wants() : impl_->steps.front()->wants(); }

DType Pipeline::dtype() const { return impl_->dtype; }

std::optional<Shape> Pipeline::fixed_shape() const {
  if (impl_->shape.width == 0) return std::nullopt;
  return impl_->shape;
}

Shape Pipeline::output_shape(const Shape& input, io::Random random, const Shape& first,
                             const Setting* setting) const {
  return impl_->draw(input, random, {first}, setting).shape;
}

Sample Pipeline::sample(const image::Source& source, std::uint64_t seed, const Follower& follow,
                        const Setting* setting) const {
  const io::Random random{seed};
  Sample result{output_shape(source.shape, random, {}, setting), dtype()};
  result.data.resize(result.shape.elements() * element_bytes(result.dtype));
  View view{this, random, result.data.data(), follow};
  view.setting = setting;
  run(source, {&view, 1});
  return result;
}

void Pipeline::run(const image::Source& source, std::span<View> views) {
  const image::Picture picture(source);
  Scratch scratch;
  std::vector<Drawn> drawn;
  std::vector<const View*> photos;  // The views that are drawn.
  drawn.reserve(views.size());
  for (View& view : views) {
    const Impl& pipeline = *view.pipeline->impl_;
    const io::Random random = view.random;
    Script script = pipeline.draw(picture.shape(), view.random, view.alignment, view.setting, view.samples);
    if (!script.no_data_refusal.empty() && !std::isnan(picture.header().nodata))
      throw UsageError(std::string(script.no_data_refusal));
    // The room was measured before a mask could tell how coarse it is.
    const Alignment& alignment = view.alignment;
    if (alignment.grain > 1 &&
        script.shape != view.pipeline->output_shape(picture.shape(), random, alignment.first, view.setting)) {
      throw UsageError(
          fmt::format("the transform ends at a size that would split the pixels of a field that is "
                      "{} times coarser; end it with a crop or Resize of a fixed size",
                      alignment.grain));
    }
    if (view.room.width == 0) view.room = script.shape;
    if (view.map != nullptr) *view.map = map_of(script).m;
    if (view.follow) view.follow(Geometry(script, picture.shape(), scratch));
    scratch.rewind(0);
    if (script.deep) {
      std::vector<Rect> parts = needed_parts(script);
      pipeline.write_deep({std::move(script), 1, std::move(parts)}, picture, view, scratch);
      scratch.rewind(0);
      continue;
    }
    photos.push_back(&view);
    const int reduction = pipeline.options.dct_scaling ? reduce_first_resize(picture, script) : 1;
    std::vector<Rect> parts = needed_parts(script);
    drawn.push_back({std::move(script), reduction, std::move(parts)});
  }

  if (drawn.empty()) return;
  const PipelineOptions& options = views.front().pipeline->impl_->options;
  const auto decode = [&](const Rect& part, int reduction) {
    return part.width == 0 ? Planes() : picture.read(options.mode, options.pixels, part, reduction, scratch);
  };
  const std::optional<Rect> shared = shared_part(drawn);
  const Planes all = shared ? decode(*shared, drawn.front().reduction) : Planes();
  const std::size_t mark = scratch.mark();
  for (std::size_t i = 0; i < drawn.size(); ++i, scratch.rewind(mark)) {
    const Rect& own = drawn[i].parts[0];
    const Planes input = shared ? all.crop({own.x - shared->x, own.y - shared->y, own.width, own.height})
                                : decode(own, drawn[i].reduction);
    photos[i]->pipeline->impl_->write(drawn[i], input, *photos[i], scratch);
  }
}

}  // namespace lumi_pack::transform
