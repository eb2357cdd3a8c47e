#pragma once

#include <string_view>

#include "image/picture.hpp"
#include "lumi_pack/transforms.hpp"
#include "transform/script.hpp"

// Cropping and resizing, from which many steps are built. Each adds an operation to a script.
namespace lumi_pack::transform {

/// Whether an operation cuts the objects to its result, or leaves that to a later one.
enum class Cut { now, later };

/// `rect` lies inside the picture. It is moved onto the script's grain, and its size must fit that.
void crop(Script& script, const Rect& rect, Cut cut = Cut::now);
void crop_anywhere(Script& script, int width, int height, io::Random& random, Cut cut = Cut::now);
/// RandomResizedCrop's, from the ranges of its share of the area and of its width over its height.
void crop_by_area(Script& script, const std::array<double, 2>& scale, const std::array<double, 2>& ratio,
                  io::Random& random, Cut cut = Cut::now);
[[nodiscard]] bool crops(const Operation& operation);
/// `interpolation` is not `random`.
void resize(Script& script, int width, int height, Interpolation interpolation);

/// Throws DataError: the picture is smaller than `step` needs.
[[noreturn]] void too_small(const Script& script, std::string_view step, int width, int height,
                            std::string_view advice);

/// If the script begins by shrinking a crop to half or less, makes it begin from a smaller decode, and
/// returns by how much that is reduced. Objects must have been moved before.
[[nodiscard]] int reduce_first_resize(const image::Picture& picture, Script& script);

}  // namespace lumi_pack::transform
