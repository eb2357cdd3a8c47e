// Resizing, cropping and padding.

#include <algorithm>

#include "transform/operations/geometry.hpp"
#include "transform/operations/padding.hpp"
#include "transform/steps/albumentations/kinds.hpp"

namespace lumi_pack::transform::albumentations {
namespace {

struct Resizer {
  explicit Resizer(const Settings& settings)
      : filter(settings.filter()), shrinks_by_area(settings.flag("area_for_downscale")) {}

  void operator()(Script& script, const Shape& size) const {
    const bool shrinks = size.width < script.shape.width || size.height < script.shape.height;
    opencv_resize(script, size.width, size.height,
                  shrinks && shrinks_by_area ? image::OpencvFilter::area : filter);
  }

  image::OpencvFilter filter;
  bool shrinks_by_area;
};

/// How one side is padded: to at least `least` pixels, and then to a multiple.
struct PaddedSide {
  enum class Place { start, middle, end, anywhere };  // Of the picture.

  PaddedSide(const Settings& settings, const std::string& side)
      : least(settings.whole("min_" + side, 0, Checker::max_side)),
        multiple(settings.whole(side + "_divisor", 1, Checker::max_side)),
        place(static_cast<Place>(settings.whole(side + "_place", 0, static_cast<int>(Place::anywhere)))) {}

  [[nodiscard]] int padded(int size) const {
    return image::divide_up(std::max(size, least), multiple) * multiple;
  }

  [[nodiscard]] int before(int size, io::Random& random) const {
    const int more = padded(size) - size;
    if (place == Place::anywhere) return static_cast<int>(random.below(more + 1));
    return more * static_cast<int>(place) / 2;
  }

  int least;
  int multiple;
  Place place;
};

}  // namespace

DefinitionPtr resize(const Settings& settings) {
  const Shape size = settings.size();
  return step_of(
      {"Resize", false, Effect::moves, Takes::planes},
      [size, resizer = Resizer(settings)](Script& script, io::Random& /*random*/) { resizer(script, size); },
      always(size));
}

// It draws a height and a width from two lists. A 0 there leaves that side free.
DefinitionPtr max_size(const Settings& settings) {
  const std::vector<double> heights = settings.list("heights", 0, Checker::max_side);
  const std::vector<double> widths = settings.list("widths", 0, Checker::max_side, heights.size());
  const bool fits_in = settings.flag("longest");
  const auto draw = [=, resizer = Resizer(settings)](Script& script, io::Random& random) {
    const std::size_t chosen = random.below(heights.size());
    const auto [lesser, greater] =
        std::minmax({heights[chosen] / script.shape.height, widths[chosen] / script.shape.width});
    const double scale = fits_in && lesser > 0 ? lesser : greater;
    const double height = script.shape.height * scale;
    const double width = script.shape.width * scale;
    resizer(script, {std::max(round_even(height), 1), std::max(round_even(width), 1)});
    // Keypoints get the scale itself, and not that of the rounded sides.
    move_keypoints(script, {width / script.shape.width, height / script.shape.height}, 0);
  };
  return step_of(
      {fits_in ? "LongestMaxSize" : "SmallestMaxSize", heights.size() > 1, Effect::moves, Takes::planes},
      draw, always({}));
}

DefinitionPtr crop(const Settings& settings) {
  const Shape size = settings.size();
  const bool anywhere = settings.flag("anywhere");
  const std::string_view name = anywhere ? "RandomCrop" : "CenterCrop";
  const auto draw = [=](Script& script, io::Random& random) {
    const int spare_x = script.shape.width - size.width;
    const int spare_y = script.shape.height - size.height;
    if (spare_x < 0 || spare_y < 0)
      too_small(script, name, size.width, size.height, "put PadIfNeeded before it");
    if (anywhere) return crop_anywhere(script, size.width, size.height, random, Cut::later);
    transform::crop(script, {spare_x / 2, spare_y / 2, size.width, size.height}, Cut::later);
  };
  return step_of({name, anywhere, Effect::moves, Takes::anything}, draw, always(size));
}

DefinitionPtr resized_crop(const Settings& settings) {
  const Shape size = settings.size();
  const auto draw = [size, resizer = Resizer(settings), scale = settings.range("scale", 0),
                     ratio = settings.range("ratio", 1 / Settings::most)](Script& script,
                                                                          io::Random& random) {
    crop_by_area(script, scale, ratio, random, Cut::later);
    resizer(script, size);
  };
  return step_of({"RandomResizedCrop", true, Effect::moves, Takes::planes}, draw, always(size));
}

DefinitionPtr sized_crop(const Settings& settings) {
  const Shape size = settings.size();
  const auto draw = [size, resizer = Resizer(settings), heights = settings.range("heights", 1),
                     ratio = settings.number("ratio", 0)](Script& script, io::Random& random) {
    const int height = draw_whole(heights, random);
    const int width = static_cast<int>(std::clamp<double>(height * ratio, 1, script.shape.width));
    crop_anywhere(script, width, std::min(height, script.shape.height), random, Cut::later);
    resizer(script, size);
  };
  return step_of({"RandomSizedCrop", true, Effect::moves, Takes::planes}, draw, always(size));
}

DefinitionPtr pad_if_needed(const Settings& settings) {
  const PaddedSide across(settings, "width");
  const PaddedSide down(settings, "height");
  const Border given{
      .mode = settings.border(), .fill = settings.fill(), .fill_of_masks = settings.whole("fill_mask")};
  const auto draw = [=](Script& script, io::Random& random) {
    const Shape shape = script.shape;
    Border border = given;
    border.top = down.before(shape.height, random);
    border.left = across.before(shape.width, random);
    pad(script, border, across.padded(shape.width) - shape.width, down.padded(shape.height) - shape.height);
  };
  const auto known_shape = [=](const Shape& input) {
    return input.width == 0 ? input
                            : Shape{down.padded(input.height), across.padded(input.width), input.channels};
  };
  return step_of({"PadIfNeeded", across.place == PaddedSide::Place::anywhere, Effect::moves, Takes::planes},
                 draw, known_shape);
}

}  // namespace lumi_pack::transform::albumentations
