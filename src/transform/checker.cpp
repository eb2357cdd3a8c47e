#include "transform/checker.hpp"

#include <fmt/format.h>

#include "lumi_pack/error.hpp"
#include "transform/definition.hpp"

namespace lumi_pack::transform {

void Checker::check(const Definition& step) {
  const Traits traits = step.traits();
  name_ = traits.name;
  ++steps_;
  const bool needs_bytes = traits.takes == Takes::pixels || traits.takes == Takes::planes;
  if (minds_order_ && needs_bytes && !converter_.empty()) {
    throw UsageError(fmt::format(
        "{} works on 8-bit pixels and cannot follow {}; put it before, or leave it out", name_, converter_));
  }
  step.check(*this);
  if (traits.takes != Takes::pixels || pictures_.empty()) return;
  throw UsageError(
      fmt::format("{} is for 8-bit photos, and has no meaning for {}; leave it out, give it to other fields "
                  "with On, or ask for mode=\"RGB\"",
                  traits.name, pictures_));
}

void Checker::require(bool holds, std::string_view rule) const {
  if (!holds) throw UsageError(fmt::format("{}: {}", name_, rule));
}

void Checker::between(std::string_view what, double value, double low, double high) const {
  if (value >= low && value <= high) return;
  require(false, fmt::format("{} must be from {} to {}, not {}", what, low, high, value));
}

void Checker::range(std::string_view what, const std::array<double, 2>& ends, double low, double high) const {
  for (const double end : ends) between(what, end, low, high);
  require(ends[0] <= ends[1], fmt::format("{} must be (min, max), not ({}, {})", what, ends[0], ends[1]));
}

void Checker::sizes(int height, int width) const {
  between("size", height, 1, max_side);
  if (width == 0) width = height;
  between("size", width, 1, max_side);
  require(std::int64_t{width} * height <= image::max_pixels,
          fmt::format("size must not pass {} pixels", image::max_pixels));
}

void Checker::sampling(Interpolation interpolation, const std::array<int, 3>& colour) const {
  require(interpolation != Interpolation::lanczos, "lanczos is only for resizing; use bicubic");
  fill(colour);
}

void Checker::fill(const std::array<int, 3>& colour) const {
  for (const int level : colour) between("fill", level, 0, 255);
}

}  // namespace lumi_pack::transform
