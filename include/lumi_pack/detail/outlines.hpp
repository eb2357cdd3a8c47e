#pragma once

#include "lumi_pack/image.hpp"

// What the Python module needs after one of torchvision's steps. Not part of the API.
namespace lumi_pack::detail {

/// Cuts the polygons to a picture of `shape`, and sets `areas` to theirs, or to about 0. It needs no boxes.
[[nodiscard]] Objects cut_outlines(Objects objects, const Shape& shape);

}  // namespace lumi_pack::detail
