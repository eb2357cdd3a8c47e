#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "transform/objects.hpp"

// *Runs* go through a mask line by line, and count by turns the pixels that are not covered and those that
// are. The functions throw DataError with the bare cause.
namespace lumi_pack::sample {

constexpr int max_run_side = 1 << 16;

/// A mask as COCO gives it: its lines are columns, and its runs are a text.
struct RunLengths {
  int height = 0;
  int width = 0;
  std::string counts;  ///< Empty for no mask.
};

[[nodiscard]] std::string runs_as_text(std::span<const std::uint64_t> runs);

/// Polygons without holes that enclose exactly the covered pixels. The lines of `runs` are rows.
[[nodiscard]] std::vector<transform::Polygon> outline_of(std::span<const std::uint64_t> runs, int width,
                                                         int height);
[[nodiscard]] std::vector<transform::Polygon> outline_of(const RunLengths& mask);

}  // namespace lumi_pack::sample
