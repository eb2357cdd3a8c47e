#include "transform/operations/padding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "image/kernels/border.hpp"
#include "lumi_pack/error.hpp"
#include "transform/canvas.hpp"
#include "transform/deep_canvas.hpp"
#include "transform/objects.hpp"

namespace lumi_pack::transform {
namespace {

/// The first and the count of the pixels that a stretch of a padded picture shows: at least one.
std::pair<int, int> padded_reach(int first, int count, int size, PaddingMode mode) {
  if (mode == PaddingMode::constant) mode = PaddingMode::edge;
  int low = size;
  int high = 0;
  for (int position = first; position < first + count; ++position) {
    low = std::min(low, image::border_source(position, size, mode));
    high = std::max(high, image::border_source(position, size, mode));
  }
  return {low, high - low + 1};
}

struct Padding final : Operation {
  explicit Padding(const Border& border) : border(border) {}

  [[nodiscard]] Rect needs(const Rect& part) const override {
    const auto [x, width] = padded_reach(part.x - border.left, part.width, input.width, border.mode);
    const auto [y, height] = padded_reach(part.y - border.top, part.height, input.height, border.mode);
    return {x, y, width, height};
  }

  void run(Canvas& canvas, const Rect& part) const override {
    const Rect have = needs(part);
    const Planes from = canvas.pixels();
    const Planes to = canvas.scratch().planes(part.width, part.height, output.channels);
    const int shift = part.x - border.left;
    const int begin = std::clamp(-shift, 0, part.width);
    const int end = std::clamp(input.width - shift, 0, part.width);
    for (int channel = 0; channel < to.channels; ++channel) {
      for (int y = 0; y < to.height; ++y) {
        std::uint8_t* out = to.row(channel, y);
        if (border.mode == PaddingMode::constant)
          std::memset(out, std::clamp(border.fill[channel], 0, 255), part.width);
        const int source_y = image::border_source(part.y + y - border.top, input.height, border.mode);
        if (source_y < 0) continue;
        const std::uint8_t* in = from.row(channel, source_y - have.y);
        if (begin < end) std::memcpy(out + begin, in + (begin + shift - have.x), end - begin);
        if (border.mode == PaddingMode::constant) continue;
        for (const auto& [left, right] : {std::pair{0, begin}, std::pair{end, part.width}})
          for (int x = left; x < right; ++x)
            out[x] = in[image::border_source(x + shift, input.width, border.mode) - have.x];
      }
    }
    canvas.replace(to);
  }

  void run_deep(DeepCanvas& canvas, const Rect& part) const override {
    const Rect shown{part.x - border.left, part.y - border.top, part.width, part.height};
    const std::optional<int> usual = canvas.fixed_fill;
    if (usual && border.fill_of_masks) canvas.fixed_fill = canvas.fill_for_mask(*border.fill_of_masks);
    canvas.remap(image::bordering(input, border.mode, needs(part), shown), border.fill);
    canvas.fixed_fill = usual;
  }

  void rescale(const Scale& in, const Scale& /*out*/) override {
    border.left = std::min<int>(std::lround(border.left * in.x), output.width - input.width);
    border.top = std::min<int>(std::lround(border.top * in.y), output.height - input.height);
  }

  void move(Objects& objects, const std::vector<int>& /*flip_idx*/) const override {
    map_axis(objects, 0, 1, border.left);
    map_axis(objects, 1, 1, border.top);
  }

  [[nodiscard]] image::Homography map() const override {
    return {{1, 0, 1.0 * border.left, 0, 1, 1.0 * border.top, 0, 0, 1}};
  }
  [[nodiscard]] std::unique_ptr<Operation> for_mask() const override {
    Border own = border;
    own.fill.fill(border.fill_of_masks.value_or(mask_fill[0]));
    return std::make_unique<Padding>(own);
  }

  Border border;
};

}  // namespace

void pad(Script& script, const Border& border, int more_x, int more_y) {
  const Shape& shape = script.shape;
  if (const int grain = script.grain_now(); more_x % grain != 0 || more_y % grain != 0) {
    throw UsageError(fmt::format(
        "adding {} x {} pixels would split those of a field that is {} times coarser; choose multiples of {}",
        more_x, more_y, grain, grain));
  }
  Border on_grain = border;
  on_grain.left -= border.left % script.grain;
  on_grain.top -= border.top % script.grain;
  if (more_x + more_y > 0)
    script.add<Padding>({shape.height + more_y, shape.width + more_x, shape.channels}, on_grain);
}

}  // namespace lumi_pack::transform
