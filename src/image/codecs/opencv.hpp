#pragma once

#include "image/codecs/codec.hpp"

namespace cv {
class Mat;
}

namespace lumi_pack::image {

/// Comes before any use of OpenCV.
void prepare_opencv();

/// Every band, with 8 bits, in OpenCV's order: blue, green, red, alpha. Throws DataError.
[[nodiscard]] cv::Mat decode_with_opencv(io::ByteSpan file, const Header& header);

}  // namespace lumi_pack::image
