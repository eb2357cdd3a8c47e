#include "transform/operations/geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lumi_pack/error.hpp"
#include "transform/canvas.hpp"
#include "transform/deep_canvas.hpp"
#include "transform/definition.hpp"
#include "transform/objects.hpp"

namespace lumi_pack::transform {
namespace {

struct Cropping final : Operation {
  explicit Cropping(const Rect& rect, Cut cut = Cut::now) : rect(rect), cut(cut) {}

  [[nodiscard]] Rect needs(const Rect& part) const override {
    return {part.x + rect.x, part.y + rect.y, part.width, part.height};
  }
  // Only what it needs was ever made.
  void run(Canvas& /*canvas*/, const Rect& /*part*/) const override {}
  void run_deep(DeepCanvas& /*canvas*/, const Rect& /*part*/) const override {}
  void rescale(const Scale& in, const Scale& /*out*/) override {
    rect = {std::min<int>(std::lround(rect.x * in.x), input.width - output.width),
            std::min<int>(std::lround(rect.y * in.y), input.height - output.height), output.width,
            output.height};
  }
  void move(Objects& objects, const std::vector<int>& /*flip_idx*/) const override {
    map_axis(objects, 0, 1, -rect.x);
    map_axis(objects, 1, 1, -rect.y);
    if (cut == Cut::now) clip(objects, output, Refit::cut);
  }
  [[nodiscard]] image::Homography map() const override {
    return {{1, 0, -1.0 * rect.x, 0, 1, -1.0 * rect.y, 0, 0, 1}};
  }
  [[nodiscard]] std::unique_ptr<Operation> for_mask() const override {
    return std::make_unique<Cropping>(rect);
  }

  Rect rect;
  Cut cut;
};

struct Resizing final : Operation {
  explicit Resizing(const image::Resample& resample) : resample(resample) {}

  [[nodiscard]] Rect needs(const Rect& part) const override { return resample.needs(part); }
  void run(Canvas& canvas, const Rect& part) const override { canvas.resize(resample, part); }
  void run_deep(DeepCanvas& canvas, const Rect& part) const override {
    canvas.remap(image::resizing(resample, part));
  }
  void rescale(const Scale& /*in*/, const Scale& /*out*/) override {
    resample = {{input.width, output.width}, {input.height, output.height}, resample.interpolation};
  }
  void move(Objects& objects, const std::vector<int>& /*flip_idx*/) const override {
    map_axis(objects, 0, 1.0 * output.width / input.width, 0);
    map_axis(objects, 1, 1.0 * output.height / input.height, 0);
  }
  [[nodiscard]] image::Homography map() const override {
    return {{1.0 * output.width / input.width, 0, 0, 0, 1.0 * output.height / input.height, 0, 0, 0, 1}};
  }
  [[nodiscard]] std::unique_ptr<Operation> for_mask() const override {
    return std::make_unique<Resizing>(image::Resample{resample.x, resample.y, Interpolation::nearest});
  }

  image::Resample resample;
};

// The sizes on the way to a crop are not seen, so they can grow to whole pixels of every field.
void grow_to_grain(Script& script) {
  const auto grow = [grain = script.grain](Shape& shape) {
    const Shape before = shape;
    for (int* side : {&shape.width, &shape.height}) *side = image::divide_up(*side, grain) * grain;
    return shape != before;
  };
  if (script.grain == 1) return;
  for (const auto& operation : script.operations) {
    const bool input_grew = grow(operation->input);
    if (grow(operation->output) || input_grew) operation->rescale({}, {});
  }
  grow(script.shape);
}

}  // namespace

bool crops(const Operation& operation) { return dynamic_cast<const Cropping*>(&operation) != nullptr; }

void crop(Script& script, const Rect& rect, Cut cut) {
  grow_to_grain(script);
  const int grain = script.grain;
  if (rect.width % grain != 0 || rect.height % grain != 0) {
    throw UsageError(
        fmt::format("a crop of {} x {} would split the pixels of a field that is {} times coarser; choose "
                    "multiples of {}",
                    rect.width, rect.height, grain, grain));
  }
  script.add<Cropping>({rect.height, rect.width, script.shape.channels},
                       Rect{rect.x - rect.x % grain, rect.y - rect.y % grain, rect.width, rect.height}, cut);
}

void crop_anywhere(Script& script, int width, int height, io::Random& random, Cut cut) {
  grow_to_grain(script);
  const int grain = script.grain;
  const int y = grain * static_cast<int>(random.below((script.shape.height - height) / grain + 1));
  const int x = grain * static_cast<int>(random.below((script.shape.width - width) / grain + 1));
  crop(script, {x, y, width, height}, cut);
}

// Ten tries, and then the middle of the picture at the nearest allowed ratio.
void crop_by_area(Script& script, const std::array<double, 2>& scale, const std::array<double, 2>& ratio,
                  io::Random& random, Cut cut) {
  grow_to_grain(script);
  int width = script.shape.width;
  int height = script.shape.height;
  const auto on_grain = [grain = script.grain](int side) { return std::max(side - side % grain, grain); };
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = 1.0 * width * height * random.uniform(scale[0], scale[1]);
    const double aspect = std::exp(random.uniform(std::log(ratio[0]), std::log(ratio[1])));
    const int w = round_even(std::sqrt(area * aspect));
    const int h = round_even(std::sqrt(area / aspect));
    if (w > 0 && w <= width && h > 0 && h <= height)
      return crop_anywhere(script, on_grain(w), on_grain(h), random, cut);
  }
  if (1.0 * width / height < ratio[0]) {
    height = std::max(round_even(width / ratio[0]), 1);
  } else if (1.0 * width / height > ratio[1]) {
    width = std::max(round_even(height * ratio[1]), 1);
  }
  crop(script,
       {(script.shape.width - width) / 2, (script.shape.height - height) / 2, on_grain(width),
        on_grain(height)},
       cut);
}

void resize(Script& script, int width, int height, Interpolation interpolation) {
  const Shape& shape = script.shape;
  if (width == shape.width && height == shape.height) return;
  script.add<Resizing>({height, width, shape.channels},
                       image::Resample{{shape.width, width}, {shape.height, height}, interpolation});
}

void too_small(const Script& script, std::string_view step, int width, int height, std::string_view advice) {
  throw DataError(fmt::format("is {} wide and {} high when it reaches {}, which needs {} and {}; {}",
                              script.shape.width, script.shape.height, step, width, height, advice));
}

int reduce_first_resize(const image::Picture& picture, Script& script) {
  auto& operations = script.operations;
  Rect kept{0, 0, picture.shape().width, picture.shape().height};
  auto next = operations.begin();
  for (; next != operations.end(); ++next) {
    const auto* inner = dynamic_cast<const Cropping*>(next->get());
    if (inner == nullptr) break;
    kept = {kept.x + inner->rect.x, kept.y + inner->rect.y, inner->rect.width, inner->rect.height};
  }
  auto* resizing = next == operations.end() ? nullptr : dynamic_cast<Resizing*>(next->get());
  if (resizing == nullptr || resizing->resample.interpolation == Interpolation::nearest) return 1;
  int reduction = picture.max_reduction();
  while (reduction > 1 && (kept.width < reduction * resizing->output.width ||
                           kept.height < reduction * resizing->output.height))
    reduction /= 2;
  if (reduction == 1) return 1;

  const auto reduce = [&](image::Axis& axis, int start) {
    const int first = start / reduction;
    axis = {image::divide_up(start + axis.input, reduction) - first, axis.output,
            1.0 * start / reduction - first, 1.0 * axis.input / reduction};
    return first;
  };
  image::Resample& resample = resizing->resample;
  const auto [overhang_x, overhang_y] = picture.overhang(reduction);
  const int x = reduce(resample.x, kept.x + overhang_x);
  const int y = reduce(resample.y, kept.y + overhang_y);
  operations.insert(operations.erase(operations.begin(), next),
                    std::make_unique<Cropping>(Rect{x, y, resample.x.input, resample.y.input}));
  return reduction;
}

}  // namespace lumi_pack::transform
