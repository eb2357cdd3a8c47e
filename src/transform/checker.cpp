#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lumi_pack/error.hpp"
#include "transform/script.hpp"

namespace lumi_pack::image {
namespace {

constexpr int max_step_side = 65'535;

class Checker {
 public:
  void operator()(const Resize& step) {
    begin("Resize", true);
    sizes(step.size, step.width);
    require(step.max_size == 0 || step.width == 0, "max_size goes with one size only");
    require(step.max_size == 0 || step.max_size > step.size, "max_size must be greater than size");
  }

  void operator()(const CenterCrop& step) {
    begin("CenterCrop", false);
    sizes(step.height, step.width);
  }

  void operator()(const RandomCrop& step) {
    const bool pads = step.pad_if_needed || step.padding != std::array<int, 4>{};
    begin(pads ? "RandomCrop with padding" : "RandomCrop", pads);
    sizes(step.height, step.width);
    for (const int side : step.padding) between("padding", side, 0, max_step_side);
    for (const int level : step.fill) between("fill", level, 0, 255);
  }

  void operator()(const RandomResizedCrop& step) {
    begin("RandomResizedCrop", true);
    sizes(step.height, step.width);
    require(step.scale[0] >= 0 && step.scale[0] <= step.scale[1] && std::isfinite(step.scale[1]),
            "scale must be (min, max) and not negative");
    require(step.ratio[0] > 0 && step.ratio[0] <= step.ratio[1] && std::isfinite(step.ratio[1]),
            "ratio must be (min, max) and above 0");
  }

  void operator()(const Letterbox& step) {
    begin("Letterbox", true);
    sizes(step.height, step.width);
    for (const int level : step.fill) between("fill", level, 0, 255);
  }

  void operator()(const RandomHorizontalFlip& step) {
    begin("RandomHorizontalFlip", false);
    between("p", step.p, 0, 1);
  }

  void operator()(const RandomVerticalFlip& step) {
    begin("RandomVerticalFlip", false);
    between("p", step.p, 0, 1);
  }

  void operator()(const Grayscale& step) {
    begin("Grayscale", true);
    require(step.num_output_channels == 1 || step.num_output_channels == 3,
            "num_output_channels must be 1 or 3");
  }

  void operator()(const ToTensor&) {
    begin("ToTensor", true);
    converter_ = name_;
  }

  void operator()(const ToDtype& step) {
    if (step.dtype != DType::uint8) converter_ = "ToDtype";
  }

  void operator()(const Normalize& step) {
    begin("Normalize", false);
    const auto finite = [](float value) { return std::isfinite(value); };
    require(std::ranges::all_of(step.mean, finite) && std::ranges::all_of(step.std, finite),
            "mean and std must be finite");
    require(std::ranges::count(step.std, 0.0F) == 0, "std must not be 0");
    converter_ = name_;
  }

 private:
  void begin(std::string_view name, bool needs_pixels) {
    name_ = name;
    if (needs_pixels && !converter_.empty()) {
      throw UsageError(
          fmt::format("{} works on 8-bit pixels and cannot follow {}; put it before, or leave it out", name_,
                      converter_));
    }
  }

  void require(bool holds, std::string_view rule) const {
    if (!holds) throw UsageError(fmt::format("{}: {}", name_, rule));
  }

  void between(std::string_view what, double value, int low, int high) const {
    require(value >= low && value <= high,
            fmt::format("{} must be from {} to {}, not {}", what, low, high, value));
  }

  void sizes(int height, int width) const {
    between("size", height, 1, max_step_side);
    if (width == 0) width = height;
    between("size", width, 1, max_step_side);
    require(std::int64_t{width} * height <= max_pixels,
            fmt::format("size must not pass {} pixels", max_pixels));
  }

  std::string_view name_;
  std::string_view converter_;
};

}  // namespace

void check_steps(const Transform& transform) {
  Checker checker;
  for (const Step& step : transform) std::visit(checker, step);
}

}  // namespace lumi_pack::image
