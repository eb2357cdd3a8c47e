#include <algorithm>
#include <cstring>
#include <optional>

#include "transform/canvas.hpp"
#include "transform/deep_canvas.hpp"
#include "transform/operations/geometry.hpp"
#include "transform/steps/albumentations/kinds.hpp"

namespace lumi_pack::transform::albumentations {
namespace {

struct Holes final : Operation {
  Holes(std::vector<Patch> holes, bool converted, std::optional<int> fill_of_masks)
      : holes(std::move(holes)), converted(converted), fill_of_masks(fill_of_masks) {}

  [[nodiscard]] Rect needs(const Rect& part) const override { return part; }
  void move(Objects& /*objects*/, const std::vector<int>& /*flip_idx*/) const override {}
  [[nodiscard]] image::Homography map() const override { return {}; }

  void rescale(const Scale& in, const Scale& /*out*/) override {
    for (Patch& hole : holes) hole.rescale(in.x, in.y);
  }

  [[nodiscard]] std::unique_ptr<Operation> for_mask() const override {
    if (!fill_of_masks) return nullptr;
    std::vector<Patch> own = holes;
    for (Patch& hole : own) hole.values.fill(static_cast<float>(*fill_of_masks));
    return std::make_unique<Holes>(std::move(own), false, std::nullopt);
  }

  void run(Canvas& canvas, const Rect& part) const override {
    if (converted) {
      for (const Patch& hole : holes) canvas.patches.push_back(hole.within(part));
      return;
    }
    const Planes to = canvas.scratch().planes(part.width, part.height, output.channels);
    canvas.write(to);
    for (const Patch& hole : holes) {
      const Rect seen = hole.within(part).rect;
      for (int channel = 0; channel < to.channels && seen.width > 0; ++channel) {
        for (int y = seen.y; y < seen.bottom(); ++y)
          std::memset(to.row(channel, y) + seen.x, static_cast<int>(hole.values[channel]), seen.width);
      }
    }
  }

  void run_deep(DeepCanvas& canvas, const Rect& part) const override {
    canvas.remake(part.width, part.height, [&](const image::Grid& from, int band, const image::Grid& to) {
      image::copy_values(from, to);
      for (const Patch& hole : holes) {
        const float value = hole.values[canvas.bands() == 3 ? band : 0];
        const std::int32_t number = canvas.fill_for_mask(static_cast<int>(value));
        const void* bits = to.number == image::Number::int32 ? static_cast<const void*>(&number) : &value;
        hole.within(part).each(1, [&](int /*channel*/, int y, int x, float /*value*/) {
          std::memcpy(to.at(0, y, x), bits, sizeof value);
        });
      }
    });
  }

  std::vector<Patch> holes;
  bool converted;
  std::optional<int> fill_of_masks;
};

struct CoarseDropout {
  static constexpr int most_holes = 100'000;

  explicit CoarseDropout(const Settings& settings)
      : count(settings.range("holes", 0, most_holes)),
        in_pixels(settings.flag("in_pixels")),
        heights(settings.range("hole_height", 0, in_pixels ? Settings::most : 1)),
        widths(settings.range("hole_width", 0, in_pixels ? Settings::most : 1)),
        fill(settings.list("fill", -Settings::most, Settings::most, 3)) {
    if (settings.has("fill_mask")) fill_of_masks = settings.whole("fill_mask");
  }

  [[nodiscard]] int draw_side(const Range& range, int side, io::Random& random) const {
    if (!in_pixels) return static_cast<int>(side * draw_from(range, random));
    return draw_whole({range[0], std::min<double>(range[1], side)}, random);
  }

  void operator()(Script& script, io::Random& random) const {
    const Shape shape = script.shape;
    const auto least = [&](const Range& range) { return in_pixels ? static_cast<int>(range[0]) : 0; };
    if (least(widths) > shape.width || least(heights) > shape.height)
      too_small(script, "CoarseDropout", least(widths), least(heights), "allow smaller holes");
    std::vector<Patch> holes(draw_whole(count, random), {.conversions = script.conversions});
    for (Patch& hole : holes) {
      hole.rect.height = draw_side(heights, shape.height, random);
      hole.rect.width = draw_side(widths, shape.width, random);
      hole.rect.y = static_cast<int>(random.below(shape.height - hole.rect.height + 1));
      hole.rect.x = static_cast<int>(random.below(shape.width - hole.rect.width + 1));
      std::ranges::copy(fill, hole.values.begin());
    }
    script.add<Holes>(shape, std::move(holes), script.converted, fill_of_masks);
  }

  Range count;
  bool in_pixels;  ///< Otherwise a hole's sides are parts of the picture's.
  Range heights;
  Range widths;
  std::vector<double> fill;
  std::optional<int> fill_of_masks;
};

}  // namespace

DefinitionPtr coarse_dropout(const Settings& settings) {
  const Effect effect = settings.has("fill_mask") ? Effect::moves : Effect::colours;
  return step_of({"CoarseDropout", true, effect, Takes::anything}, CoarseDropout(settings));
}

}  // namespace lumi_pack::transform::albumentations
