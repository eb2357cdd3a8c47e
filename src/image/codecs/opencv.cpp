#include "image/codecs/opencv.hpp"

#include <opencv2/core.hpp>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>

#include "image/codecs/codec.hpp"
#include "image/codecs/raster.hpp"

namespace lumi_pack::image {
namespace {

cv::Mat decode_quietly(io::ByteSpan file) {
  prepare_opencv();
  try {
    return cv::imdecode(cv::_InputArray(file.data(), static_cast<int>(file.size())), cv::IMREAD_UNCHANGED);
  } catch (const cv::Exception&) {
    return {};
  }
}

}  // namespace

void prepare_opencv() {
  [[maybe_unused]] static const bool prepared = [] {
    cv::setNumThreads(0);  // Its thread pool can hang after a fork.
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
    return true;
  }();
}

cv::Mat decode_with_opencv(io::ByteSpan file, const Header& header) {
  cv::Mat whole = decode_quietly(file);
  if (whole.cols != header.width || whole.rows != header.height || whole.depth() != CV_8U)
    throw DataError("is damaged, cut short, or of a kind that this build of OpenCV does not decode");
  return whole;
}

Planes read_with_opencv(io::ByteSpan file, const Header& header, const Rect& part, Scratch& scratch) {
  const cv::Mat whole = decode_with_opencv(file, header);
  const Planes planes = scratch.planes(part.width, part.height, whole.channels() < 3 ? 1 : 3);
  Planes backwards = planes;
  backwards.data = planes.row(planes.channels - 1, 0);
  backwards.plane_step = -planes.plane_step;
  copy_bands({whole.data, static_cast<std::ptrdiff_t>(whole.step), whole.channels()}, part.x, part.y,
             backwards);
  return planes;
}

}  // namespace lumi_pack::image
