#include "image/kernels/opencv_filters.hpp"

#include <opencv2/imgproc.hpp>
#include <vector>

#include "image/codecs/opencv.hpp"
#include "image/kernels/channels.hpp"

namespace lumi_pack::image {
namespace {

cv::Mat plane_of(const Planes& planes, int channel) {
  return {planes.height, planes.width, CV_8U, planes.row(channel, 0),
          static_cast<std::size_t>(planes.row_step)};
}

/// OpenCV takes no planes whose rows run upwards.
Planes copy_of(const Planes& from, Scratch& scratch) {
  prepare_opencv();
  const Planes copy = scratch.planes(from.width, from.height, from.channels);
  copy_planes(from, false, copy);
  return copy;
}

template <class Filter>
Planes each_plane(const Planes& from, Scratch& scratch, Filter filter) {
  const Planes to = copy_of(from, scratch);
  for (int channel = 0; channel < to.channels; ++channel) filter(plane_of(to, channel));
  return to;
}

}  // namespace

Planes box_blur(const Planes& from, int size, Scratch& scratch) {
  return each_plane(from, scratch, [&](cv::Mat plane) { cv::blur(plane, plane, {size, size}); });
}

Planes median_blur(const Planes& from, int size, Scratch& scratch) {
  return each_plane(from, scratch, [&](cv::Mat plane) { cv::medianBlur(plane, plane, size); });
}

Planes clahe(const Planes& from, double clip_limit, Scratch& scratch) {
  const auto equalise = [&](cv::Mat plane) {
    cv::createCLAHE(clip_limit, {8, 8})->apply(plane.clone(), plane);
  };
  if (from.channels == 1) return each_plane(from, scratch, equalise);
  const Planes to = copy_of(from, scratch);
  std::vector<cv::Mat> planes{plane_of(to, 0), plane_of(to, 1), plane_of(to, 2)};
  cv::Mat merged;
  const auto convert = [&](cv::ColorConversionCodes code) {
    cv::merge(planes, merged);
    cv::cvtColor(merged, merged, code);
    cv::split(merged, planes.data());
  };
  convert(cv::COLOR_RGB2Lab);
  equalise(planes[0]);
  convert(cv::COLOR_Lab2RGB);
  return to;
}

}  // namespace lumi_pack::image
