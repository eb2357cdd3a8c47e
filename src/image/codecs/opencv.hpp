#pragma once

namespace lumi_pack::image {

/// Comes before any use of OpenCV.
void prepare_opencv();

}  // namespace lumi_pack::image
