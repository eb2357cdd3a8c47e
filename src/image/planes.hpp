#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "lumi_pack/image.hpp"

namespace lumi_pack::image {

/// The most pixels in a picture. Pillow refuses more, too.
constexpr std::int64_t max_pixels = 178'956'970;

/// Throws DataError for a picture without pixels or with too many. Of a scene, only the sides count.
void check_size(std::int64_t width, std::int64_t height, bool is_scene = false);

struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  [[nodiscard]] int right() const { return x + width; }
  [[nodiscard]] int bottom() const { return y + height; }
};

constexpr int divide_up(int value, int divisor) { return (value + divisor - 1) / divisor; }

/// A view of pixels with a plane for each channel. A grey one gives its only plane for every channel.
struct Planes {
  std::uint8_t* data = nullptr;
  std::ptrdiff_t row_step = 0;
  std::ptrdiff_t plane_step = 0;
  int width = 0;
  int height = 0;
  int channels = 0;

  /// Over memory with no gaps.
  [[nodiscard]] static Planes packed(std::uint8_t* data, const Shape& shape) {
    const std::ptrdiff_t plane_step = shape.channels == 1 ? 0 : std::ptrdiff_t{shape.width} * shape.height;
    return {data, shape.width, plane_step, shape.width, shape.height, shape.channels};
  }

  [[nodiscard]] std::uint8_t* row(int channel, int y) const {
    return data + channel * plane_step + y * row_step;
  }
  [[nodiscard]] Planes crop(const Rect& rect) const {
    return {row(0, rect.y) + rect.x, row_step, plane_step, rect.width, rect.height, channels};
  }
  [[nodiscard]] Planes upside_down() const {
    return {row(0, height - 1), -row_step, plane_step, width, height, channels};
  }
};

/// Working memory for one picture, which the thread reuses for its next. A thread has one at a time.
/// The memory is not cleared, and `slack` bytes on both sides of it may be read, for vectors that overshoot.
class Scratch {
 public:
  static constexpr std::size_t slack = 128;

  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  template <class T>
  [[nodiscard]] T* take(std::size_t count) {
    return static_cast<T*>(take_bytes(count * sizeof(T)));
  }

  /// Rows may be written up to the next multiple of 32 pixels.
  [[nodiscard]] Planes planes(int width, int height, int channels);

  /// What was taken after `mark()` is used again after `rewind`.
  [[nodiscard]] std::size_t mark() const { return used_; }
  void rewind(std::size_t mark) { used_ = mark; }

 private:
  struct Block {
    std::shared_ptr<std::uint8_t[]> memory;
    std::size_t room = 0;
    std::size_t bytes = 0;  ///< The most that was taken.
  };

  static std::vector<Block>& thread_blocks();
  void* take_bytes(std::size_t bytes);

  std::vector<Block>& blocks_;
  std::size_t used_ = 0;
};

}  // namespace lumi_pack::image
