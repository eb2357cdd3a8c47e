#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lumi_pack/transforms.hpp"

// What a step of your own gets. Write a struct or a lambda that takes both, and put it in a `Custom`:
//
//     struct Darken {
//       double most = 0.5;
//       void operator()(Pixels picture, Draws& draws) const {
//         const double factor = 1 - draws.uniform(0, most);
//         for (std::uint8_t& level : picture.levels) level = static_cast<std::uint8_t>(level * factor);
//       }
//     };
//     const Transform transform{RandomResizedCrop{224}, Custom{Darken{}}, ToTensor{}};
//
// Many threads call it at once. What it throws reaches the Loader's user, and a DataError counts as a bad
// sample. Boxes and masks stay as they are, so it must not move the picture.
namespace lumi_pack {

/// An 8-bit photo to change in place. Its memory is only lent for the call.
struct Pixels {
  Shape shape;
  std::span<std::uint8_t> levels;  ///< Channel by channel, and in each row by row, with no gaps.

  [[nodiscard]] std::span<std::uint8_t> row(int channel, int y) const {
    const auto width = static_cast<std::size_t>(shape.width);
    return levels.subspan((static_cast<std::size_t>(channel) * shape.height + y) * width, width);
  }
};

/// Random numbers that depend only on the seed, the epoch, the sample and its view, so that a step which has
/// no other chance repeats after a resume. All pictures of a sample get the same ones. The distributions of
/// `<random>` take it as their generator.
class Draws {
 public:
  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }

  virtual ~Draws() = default;
  virtual result_type operator()() = 0;

  /// From `low` up to, but not including, `high`.
  [[nodiscard]] double uniform(double low = 0, double high = 1) {
    return low + (high - low) * (static_cast<double>((*this)() >> 11) * 0x1p-53);
  }
  /// From 0 to `bound` - 1.
  [[nodiscard]] int below(int bound) { return static_cast<int>(uniform(0, bound)); }
  /// True with the probability `p`.
  [[nodiscard]] bool chance(double p) { return uniform() < p; }
};

}  // namespace lumi_pack
