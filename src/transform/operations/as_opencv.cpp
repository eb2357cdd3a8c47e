#include "transform/operations/as_opencv.hpp"

#include <algorithm>
#include <cmath>

#include "image/kernels/opencv_filters.hpp"
#include "lumi_pack/error.hpp"
#include "transform/canvas.hpp"
#include "transform/deep_canvas.hpp"
#include "transform/objects.hpp"
#include "transform/operations/warp.hpp"

namespace lumi_pack::transform {
namespace {

using image::Grid;
using image::OpencvFilter;

struct AsOpencv : Operation {
  void rescale(const Scale& /*in*/, const Scale& /*out*/) final {
    throw UsageError(
        "Albumentations moves only pictures and masks of one size, and this sample's differ; use the steps "
        "of "
        "lumi_pack.transforms, which keep them in proportion");
  }
  [[nodiscard]] Rect whole_input() const { return {0, 0, input.width, input.height}; }
};

struct OpencvResizing final : AsOpencv {
  /// Our own kernel takes the nearest pixel of anything, and blends photos linearly.
  OpencvResizing(OpencvFilter filter, bool is_deep)
      : filter(filter),
        is_own(filter == OpencvFilter::nearest || (filter == OpencvFilter::linear && !is_deep)) {}

  [[nodiscard]] image::Resample resample() const {
    return {{.input = input.width, .output = output.width, .as_opencv = true},
            {.input = input.height, .output = output.height, .as_opencv = true},
            filter == OpencvFilter::nearest ? Interpolation::nearest : Interpolation::bilinear};
  }

  [[nodiscard]] Rect needs(const Rect& part) const override {
    return is_own ? resample().needs(part) : whole_input();
  }

  void run(Canvas& canvas, const Rect& part) const override {
    if (is_own) return canvas.resize(resample(), part);
    const Planes from = image::with_rows_downwards(canvas.pixels(), canvas.scratch());
    const Planes to = canvas.scratch().planes(output.width, output.height, from.channels);
    for (int plane = 0; plane < to.channels; ++plane)
      image::opencv_resize(Grid::of(from).band(plane), filter, Grid::of(to).band(plane));
    canvas.replace(to.crop(part));
  }

  void run_deep(DeepCanvas& canvas, const Rect& part) const override {
    if (is_own) return canvas.remap(image::resizing(resample(), part));
    canvas.remake(output.width, output.height, [&](const Grid& from, int /*band*/, const Grid& to) {
      image::opencv_resize(from, filter, to);
    });
    canvas.keep(part, {});
  }

  void move(Objects& objects, const std::vector<int>& /*flip_idx*/) const override {
    map_axis(objects, 0, 1.0 * output.width / input.width, 0);
    map_axis(objects, 1, 1.0 * output.height / input.height, 0);
  }
  [[nodiscard]] Homography map() const override {
    return {{1.0 * output.width / input.width, 0, 0, 0, 1.0 * output.height / input.height, 0, 0, 0, 1}};
  }
  [[nodiscard]] std::unique_ptr<Operation> for_mask() const override {
    return std::make_unique<OpencvResizing>(OpencvFilter::nearest, false);
  }

  OpencvFilter filter;
  bool is_own;
};

/// Samples at listed places or, if there are none, at those of an affine map.
struct OpencvWarping final : AsOpencv {
  OpencvWarping(const Homography& to_source, image::RowOfPlaces listed, const OpencvSampling& sampling)
      : to_source(to_source), listed(std::move(listed)), sampling(sampling) {
    if (sampling.picture.filter == OpencvFilter::area) this->sampling.picture.filter = OpencvFilter::linear;
  }

  [[nodiscard]] Rect needs(const Rect& part) const override {
    return listed ? whole_input() : image::affine_needs(to_source, input, part, sampling.picture.border);
  }

  [[nodiscard]] image::Places places(const Rect& part, Scratch& scratch) const {
    const OpencvFilter filter = sampling.picture.filter;
    return listed ? image::listed_places(listed, part, filter, scratch)
                  : image::affine_places(to_source, needs(part), part, filter, scratch);
  }

  void run(Canvas& canvas, const Rect& part) const override {
    image::Sampler sampler = sampling.picture;
    for (int& level : sampler.fill) level = std::clamp(level, 0, 255);
    if (output.channels == 1) sampler.fill.fill(sampler.fill[0]);
    const Planes from = canvas.pixels();
    const bool grey_fill = std::ranges::count(sampler.fill, sampler.fill[0]) == 3;
    const Planes to =
        canvas.scratch().planes(part.width, part.height, grey_fill ? from.channels : output.channels);
    const std::size_t mark = canvas.scratch().mark();
    image::sample(from, places(part, canvas.scratch()), sampler, to, canvas.scratch());
    canvas.scratch().rewind(mark);
    canvas.replace(to);
  }

  void run_deep(DeepCanvas& canvas, const Rect& part) const override {
    const image::OpencvRemap remap(places(part, canvas.scratch()), sampling.picture, canvas.scratch());
    canvas.remake(part.width, part.height, [&](const Grid& from, int band, const Grid& to) {
      remap.run(from, canvas.fill_for_mask(sampling.picture.fill[canvas.bands() == 3 ? band : 0]), to);
    });
  }

  void move(Objects& objects, const std::vector<int>& /*flip_idx*/) const override {
    if (listed) throw UsageError("boxes cannot follow a distortion that runs natively");
    map_points(objects, map());
  }
  [[nodiscard]] Homography map() const override {
    if (listed) return {{NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN}};
    return shifted(0.5, 0.5).after(to_source.inverse()).after(shifted(-0.5, -0.5));
  }
  [[nodiscard]] std::unique_ptr<Operation> for_mask() const override {
    const int fill = sampling.fill_of_masks;
    return std::make_unique<OpencvWarping>(
        to_source, listed,
        OpencvSampling{{OpencvFilter::nearest, sampling.picture.border, {fill, fill, fill}}});
  }

  Homography to_source;
  image::RowOfPlaces listed;
  OpencvSampling sampling;
};

}  // namespace

void opencv_resize(Script& script, int width, int height, OpencvFilter filter) {
  if (width == script.shape.width && height == script.shape.height) return;
  image::check_size(width, height);
  script.add<OpencvResizing>({height, width, script.shape.channels}, filter, script.deep);
}

void opencv_warp(Script& script, const Homography& to_result, const OpencvSampling& sampling) {
  if (to_result.m != Homography().m)
    script.add<OpencvWarping>(script.shape, to_result.inverse(), nullptr, sampling);
}

void opencv_remap(Script& script, image::RowOfPlaces places, const OpencvSampling& sampling) {
  script.add<OpencvWarping>(script.shape, Homography(), std::move(places), sampling);
}

}  // namespace lumi_pack::transform
