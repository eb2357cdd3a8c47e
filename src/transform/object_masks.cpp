// Ultralytics fills every pixel that a polygon touches, at full size, and then shrinks that bilinearly. A
// pixel of the mask thus depends on just two rows and two columns of the picture, its taps. So only the taps
// are drawn here. Each edge marks the taps that it touches, and the one after which it crosses a row's
// middle. A tap is inside if an odd number of crossings comes before it in its row.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "image/planes.hpp"
#include "lumi_pack/detail/ultralytics.hpp"

namespace lumi_pack::detail {
namespace {

constexpr std::uint8_t touched = 1;
constexpr std::uint8_t crossed = 2;

/// The same along both axes. Taps 2i and 2i + 1 are those of the mask's pixel i.
struct Taps {
  Taps(int side, int mask_side) : before(side + 2) {
    for (int i = 0; i < mask_side; ++i) {
      const double place = std::max((i + 0.5) * side / mask_side - 0.5, 0.0);
      const int first = static_cast<int>(place);
      pixels.insert(pixels.end(), {first, std::min(first + 1, side - 1)});
      second_weights.push_back(static_cast<int>(std::lround(256 * (place - first))));
    }
    for (const int pixel : pixels) ++before[pixel + 1];
    std::partial_sum(before.begin(), before.end(), before.begin());
  }

  /// The first tap in the pixel that holds `place` or after it, and the first after that pixel.
  [[nodiscard]] int from(float place) const { return before[pixel_at(place)]; }
  [[nodiscard]] int after(float place) const { return before[pixel_at(place) + 1]; }
  [[nodiscard]] int pixel_at(float place) const {
    return place > 0 ? static_cast<int>(std::min(place, static_cast<float>(before.size() - 2))) : 0;
  }

  std::vector<int> pixels;
  std::vector<int> second_weights;  ///< Of 256.
  std::vector<int> before;          ///< By pixel: how many taps lie before it.
};

/// A rectangle of a mask.
struct Piece {
  image::Rect rect;
  std::vector<std::uint8_t> covered;
  std::size_t object = 0;
};

void mark_edge(std::array<float, 2> a, std::array<float, 2> b, const Taps& taps, const image::Planes& marks,
               const image::Rect& rect) {
  if (a[1] > b[1]) std::swap(a, b);
  const auto [left, right] = std::minmax(a[0], b[0]);
  const float slope = (b[0] - a[0]) / std::max(b[1] - a[1], 1e-6F);
  const auto x_at = [&](float y) {
    return y >= b[1] ? b[0] : std::clamp(a[0] + slope * (y - a[1]), left, right);
  };
  for (int tap = taps.from(a[1]), end = taps.after(b[1]); tap < end; ++tap) {
    std::uint8_t* row = marks.row(0, tap - 2 * rect.y);
    const auto top = static_cast<float>(taps.pixels[tap]);
    const auto [low, high] = std::minmax({x_at(top), x_at(top + 1)});
    for (int x = taps.from(low); x < taps.after(high); ++x) row[x - 2 * rect.x] |= touched;
    if (a[1] <= top + 0.5F && top + 0.5F < b[1]) row[taps.after(x_at(top + 0.5F)) - 2 * rect.x] ^= crossed;
  }
}

Piece draw(const Outline& outline, const Taps& taps) {
  const auto points = outline.points;
  const auto extent = [&](int axis) {
    const auto [low, high] = std::ranges::minmax(points, {}, [&](const auto& point) { return point[axis]; });
    const int first = taps.from(low[axis]) / 2;
    return std::pair(first, (taps.after(high[axis]) + 1) / 2 - first);
  };
  const auto [x, width] = extent(0);
  const auto [y, height] = extent(1);
  Piece piece{
      {x, y, width, height}, std::vector<std::uint8_t>(std::size_t{1} * width * height), outline.object};

  const Shape shape{2 * height, 2 * width + 1, 1};
  std::vector<std::uint8_t> memory(shape.elements());
  const auto marks = image::Planes::packed(memory.data(), shape);
  for (std::size_t i = 0; i < points.size(); ++i)
    mark_edge(points[i], points[(i + 1) % points.size()], taps, marks, piece.rect);

  std::uint8_t* out = piece.covered.data();
  for (int row = 0; row < height; ++row) {
    const std::array rows{marks.row(0, 2 * row), marks.row(0, 2 * row + 1)};
    std::array<int, 2> inside{};
    const auto next = [&](int which, int tap) {
      inside[which] ^= rows[which][tap] / crossed;
      return inside[which] | (rows[which][tap] & touched);
    };
    const auto blend = [](int first, int second, int weight) {
      return 256 * first + (second - first) * weight;
    };
    const int down = taps.second_weights[y + row];
    for (int column = 0; column < width; ++column) {
      const std::array on{next(0, 2 * column), next(0, 2 * column + 1), next(1, 2 * column),
                          next(1, 2 * column + 1)};
      const int across = taps.second_weights[x + column];
      *out++ = blend(blend(on[0], on[1], across), blend(on[2], on[3], across), down) >= 128 * 256 ? 1 : 0;
    }
  }
  return piece;
}

template <class Value>
void paint(const Piece& piece, Value value, Value* mask, std::size_t mask_side) {
  const auto [x, y, width, height] = piece.rect;
  const std::uint8_t* covered = piece.covered.data();
  for (int row = 0; row < height; ++row) {
    Value* out = mask + (y + row) * mask_side + x;
    for (int column = 0; column < width; ++column)
      out[column] = std::max<Value>(out[column], *covered++ * value);
  }
}

}  // namespace

std::vector<std::int64_t> draw_masks(std::span<const Outline> outlines, std::size_t count, int side,
                                     int mask_side, std::int32_t* ranks, std::uint8_t* planes) {
  const Taps taps(side, mask_side);
  std::vector<Piece> pieces;
  std::vector<std::int64_t> areas(count);
  for (const Outline& outline : outlines) {
    if (outline.points.empty()) continue;
    areas.at(outline.object) += std::ranges::count(pieces.emplace_back(draw(outline, taps)).covered, 1);
  }
  std::vector<std::int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::int64_t object) { return areas[object]; });
  std::vector<std::int32_t> rank_of(count);
  for (std::size_t i = 0; i < count; ++i) rank_of[order[i]] = static_cast<std::int32_t>(i + 1);
  for (const Piece& piece : pieces) {
    paint(piece, rank_of[piece.object], ranks, mask_side);
    if (planes != nullptr)
      paint<std::uint8_t>(piece, 1, planes + piece.object * mask_side * mask_side, mask_side);
  }
  return order;
}

}  // namespace lumi_pack::detail
