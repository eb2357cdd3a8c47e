#include "transform/script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lumi_pack/error.hpp"

namespace lumi_pack::image {
namespace {

// Halves go to the even neighbour, as in Python.
int round_even(double value) { return static_cast<int>(std::nearbyint(std::min(value, 1e9))); }

template <class Sized>
int width_of(const Sized& step) {
  return step.width != 0 ? step.width : step.height;
}

class Planner {
 public:
  Planner(const Shape& input, io::Random& random) : shape_(input), random_(random) { moves_.reserve(4); }

  Plan finish() {
    check_size(shape_.width, shape_.height);
    return {std::move(moves_), shape_};
  }

  void operator()(const Resize& step) {
    if (step.width != 0) return resize(step.width, step.size, step.interpolation);
    const auto [shorter, longer] = std::minmax(shape_.width, shape_.height);
    std::int64_t new_shorter = step.size;
    std::int64_t new_longer = new_shorter * longer / shorter;
    if (step.max_size != 0 && new_longer > step.max_size) {
      new_shorter = std::max<std::int64_t>(step.max_size * new_shorter / new_longer, 1);
      new_longer = step.max_size;
    }
    check_size(1, new_longer);
    if (shape_.width > shape_.height) std::swap(new_shorter, new_longer);
    resize(static_cast<int>(new_shorter), static_cast<int>(new_longer), step.interpolation);
  }

  void operator()(const CenterCrop& step) {
    const int width = width_of(step);
    const int more_x = std::max(width - shape_.width, 0);
    const int more_y = std::max(step.height - shape_.height, 0);
    if (converted_ && more_x + more_y > 0)
      too_small("CenterCrop", width, step.height, "crop before converting values");
    pad({more_x / 2, more_y / 2}, more_x, more_y);
    crop({round_even((shape_.width - width) / 2.0), round_even((shape_.height - step.height) / 2.0), width,
          step.height});
  }

  void operator()(const RandomCrop& step) {
    const int width = width_of(step);
    auto [left, top, right, bottom] = step.padding;
    const int lack_x = std::max(width - (shape_.width + left + right), 0);
    const int lack_y = std::max(step.height - (shape_.height + top + bottom), 0);
    if (!step.pad_if_needed && lack_x + lack_y > 0)
      too_small("RandomCrop", width, step.height, "resize first or set pad_if_needed");
    pad({left + lack_x, top + lack_y, step.padding_mode, step.fill}, left + right + 2 * lack_x,
        top + bottom + 2 * lack_y);
    crop_anywhere(width, step.height);
  }

  void operator()(const RandomResizedCrop& step) {
    choose_crop(step);
    resize(width_of(step), step.height, step.interpolation);
  }

  void operator()(const Letterbox& step) {
    const int width = width_of(step);
    double ratio = std::min(1.0 * step.height / shape_.height, 1.0 * width / shape_.width);
    if (!step.scale_up) ratio = std::min(ratio, 1.0);
    resize(std::max(round_even(shape_.width * ratio), 1), std::max(round_even(shape_.height * ratio), 1),
           step.interpolation);
    const int more_x = width - shape_.width;
    const int more_y = step.height - shape_.height;
    pad({more_x / 2, more_y / 2, PaddingMode::constant, step.fill}, more_x, more_y);
  }

  void operator()(const RandomHorizontalFlip& step) {
    if (random_.uniform() < step.p) add(Flip{true}, shape_);
  }

  void operator()(const RandomVerticalFlip& step) {
    if (random_.uniform() < step.p) add(Flip{false}, shape_);
  }

  void operator()(const Grayscale& step) {
    add(Desaturate{}, {shape_.height, shape_.width, step.num_output_channels});
  }

  void operator()(const ToTensor&) { converted_ = true; }
  void operator()(const ToDtype& step) { converted_ |= step.dtype != DType::uint8; }
  void operator()(const Normalize&) { converted_ = true; }

 private:
  template <class Action>
  void add(const Action& action, Shape output) {
    moves_.push_back({action, shape_, output});
    shape_ = output;
  }

  void crop(const Rect& rect) { add(Crop{rect}, {rect.height, rect.width, shape_.channels}); }

  void crop_anywhere(int width, int height) {
    const int y = static_cast<int>(random_.below(shape_.height - height + 1));
    const int x = static_cast<int>(random_.below(shape_.width - width + 1));
    crop({x, y, width, height});
  }

  void pad(const Pad& action, int more_x, int more_y) {
    if (more_x + more_y > 0) add(action, {shape_.height + more_y, shape_.width + more_x, shape_.channels});
  }

  void resize(int width, int height, Interpolation interpolation) {
    if (width == shape_.width && height == shape_.height) return;
    add(Resample{{shape_.width, width}, {shape_.height, height}, interpolation},
        {height, width, shape_.channels});
  }

  // Ten tries, and then the middle of the picture at the nearest allowed ratio.
  void choose_crop(const RandomResizedCrop& step) {
    int width = shape_.width;
    int height = shape_.height;
    for (int attempt = 0; attempt < 10; ++attempt) {
      const double area = 1.0 * width * height * random_.uniform(step.scale[0], step.scale[1]);
      const double ratio = std::exp(random_.uniform(std::log(step.ratio[0]), std::log(step.ratio[1])));
      const int w = round_even(std::sqrt(area * ratio));
      const int h = round_even(std::sqrt(area / ratio));
      if (w > 0 && w <= width && h > 0 && h <= height) return crop_anywhere(w, h);
    }
    if (1.0 * width / height < step.ratio[0]) {
      height = std::max(round_even(width / step.ratio[0]), 1);
    } else if (1.0 * width / height > step.ratio[1]) {
      width = std::max(round_even(height * step.ratio[1]), 1);
    }
    crop({(shape_.width - width) / 2, (shape_.height - height) / 2, width, height});
  }

  [[noreturn]] void too_small(std::string_view step, int width, int height, std::string_view advice) const {
    throw DataError(fmt::format("is {} wide and {} high when it reaches {}, which needs {} and {}; {}",
                                shape_.width, shape_.height, step, width, height, advice));
  }

  Shape shape_;
  io::Random& random_;
  std::vector<Move> moves_;
  bool converted_ = false;
};

}  // namespace

Plan make_plan(const Transform& transform, const Shape& input, io::Random& random) {
  Planner planner(input, random);
  for (const Step& step : transform) std::visit(planner, step);
  return planner.finish();
}

}  // namespace lumi_pack::image
