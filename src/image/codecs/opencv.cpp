#include <opencv2/core.hpp>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>

#include "image/codecs/codec.hpp"

namespace lumi_pack::image {
namespace {

cv::Mat decode_quietly(io::ByteSpan file) {
  [[maybe_unused]] static const bool prepared = [] {
    cv::setNumThreads(0);  // Its thread pool can hang after a fork.
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
    return true;
  }();
  try {
    return cv::imdecode(cv::_InputArray(file.data(), static_cast<int>(file.size())), cv::IMREAD_UNCHANGED);
  } catch (const cv::Exception&) {
    return {};
  }
}

}  // namespace

Planes read_with_opencv(io::ByteSpan file, const Header& header, const Rect& part, Scratch& scratch) {
  const cv::Mat whole = decode_quietly(file);
  if (whole.cols != header.width || whole.rows != header.height)
    throw DataError("is damaged, cut short, or of a kind that this build of OpenCV does not decode");
  if (whole.depth() != CV_8U && whole.depth() != CV_16U)
    throw DataError("has signed or floating-point pixels; convert it to 8 or 16 unsigned bits");

  // OpenCV's order is blue, green, red, alpha. Of 16 bits the upper 8 are taken.
  const Planes planes = scratch.planes(part.width, part.height, whole.channels() < 3 ? 1 : 3);
  const std::size_t value_bytes = whole.elemSize1();
  const std::size_t pixel_bytes = whole.elemSize();
  for (int y = 0; y < part.height; ++y) {
    for (int channel = 0; channel < planes.channels; ++channel) {
      const std::uint8_t* in = whole.ptr(part.y + y, part.x) + (planes.channels - channel) * value_bytes - 1;
      std::uint8_t* out = planes.row(channel, y);
      for (int x = 0, width = part.width; x < width; ++x) out[x] = in[x * pixel_bytes];
    }
  }
  return planes;
}

}  // namespace lumi_pack::image
