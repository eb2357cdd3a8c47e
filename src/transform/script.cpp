#include "transform/script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lumi_pack/error.hpp"
#include "transform/canvas.hpp"
#include "transform/operations/geometry.hpp"

namespace lumi_pack::transform {

void Operation::run_deep(DeepCanvas& /*canvas*/, const Rect& /*part*/) const {
  throw UsageError("a step of this transform works only on 8-bit photos");
}

namespace {

// A picture that is shrunk by a whole factor either loses the pixels that are left over or is squeezed, and
// nothing shows which.
void refuse_left_over(const Shape& coarse, const Shape& fine) {
  const auto factor = static_cast<int>(std::lround(1.0 * fine.width / coarse.width));
  const int off =
      std::max(std::abs(fine.width - factor * coarse.width), std::abs(fine.height - factor * coarse.height));
  if (off == 0 || off >= factor) return;
  throw DataError(fmt::format(
      "has pictures of {} x {} and {} x {}, which is not quite {} times that, so their crops would not line "
      "up; trim or resize the larger to {} x {}",
      coarse.width, coarse.height, fine.width, fine.height, factor, factor * coarse.width,
      factor * coarse.height));
}

}  // namespace

void rescale(Script& script, const Shape& drawn, const Shape& own) {
  if (drawn.width == own.width && drawn.height == own.height) return;
  const auto is_crop = [](const auto& operation) { return crops(*operation); };
  if (script.aligned && std::ranges::any_of(script.operations, is_crop)) {
    const auto [coarse, fine] = std::ranges::minmax(drawn, own, {}, &Shape::width);
    refuse_left_over(coarse, fine);
  }
  const auto ratio = [](const Shape& now, const Shape& before) {
    return Scale{1.0 * now.width / before.width, 1.0 * now.height / before.height};
  };
  // Every size comes from the first ratio, so that pictures which are alike come out alike.
  Scale scale = ratio(own, drawn);
  const auto scaled = [&](const Shape& shape) {
    const auto side = [](double pixels) {
      return static_cast<int>(std::clamp(std::round(pixels), 1.0, 1e9));
    };
    return Shape{side(shape.height * scale.y), side(shape.width * scale.x), shape.channels};
  };
  for (const auto& operation : script.operations) {
    const Shape input = std::exchange(operation->input, scaled(operation->input));
    if (operation->transposes()) std::swap(scale.x, scale.y);
    const Shape output = std::exchange(operation->output, scaled(operation->output));
    operation->rescale(ratio(operation->input, input), ratio(operation->output, output));
  }
  script.shape = scaled(script.shape);
}

image::Homography map_of(const Script& script) {
  image::Homography map;
  for (const auto& operation : script.operations) map = operation->map().after(map);
  return map;
}

std::vector<Rect> needed_parts(const Script& script) {
  const std::size_t count = script.operations.size();
  std::vector<Rect> parts(count + 1);
  parts[count] = {0, 0, script.shape.width, script.shape.height};
  for (std::size_t i = count; i-- > 0;) {
    parts[i] = script.operations[i]->needs(parts[i + 1]);
    image::check_size(std::max(parts[i].width, parts[i + 1].width), std::max(parts[i].height, 1));
  }
  return parts;
}

Canvas run_script(const Script& script, const std::vector<Rect>& parts, const Planes& input,
                  Scratch& scratch) {
  Canvas canvas(input, scratch);
  for (std::size_t i = 0; i < script.operations.size(); ++i) script.operations[i]->run(canvas, parts[i + 1]);
  return canvas;
}

void run_script(const Script& script, const std::vector<Rect>& parts, DeepCanvas& canvas) {
  for (std::size_t i = 0; i < script.operations.size(); ++i)
    script.operations[i]->run_deep(canvas, parts[i + 1]);
}

}  // namespace lumi_pack::transform
