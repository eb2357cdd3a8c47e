#include "image/kernels/opencv_filters.hpp"

#include <algorithm>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "image/codecs/opencv.hpp"
#include "image/kernels/channels.hpp"
#include "image/kernels/median.hpp"
#include "lumi_pack/error.hpp"

namespace lumi_pack::image {
namespace {

cv::Mat plane_of(const Planes& planes, int channel) {
  return {planes.height, planes.width, CV_8U, planes.row(channel, 0),
          static_cast<std::size_t>(planes.row_step)};
}

cv::Mat plane_of(const Grid& band) {
  prepare_opencv();
  const int type = band.number == Number::uint8 ? CV_8U : band.number == Number::int32 ? CV_32S : CV_32F;
  return {band.height, band.width, type, band.data, static_cast<std::size_t>(band.y_step)};
}

int border_type(PaddingMode mode) {
  constexpr std::array types{cv::BORDER_CONSTANT, cv::BORDER_REPLICATE, cv::BORDER_REFLECT_101,
                             cv::BORDER_REFLECT};
  return types.at(static_cast<std::size_t>(mode));
}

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
  constexpr int max_sorted = 5;  // OpenCV sorts these with vectors, and is 20 times as slow on the next.
  if (size > max_sorted && size <= max_counted_median) return counted_median(from, size, scratch);
  return each_plane(from, scratch, [&](cv::Mat plane) { cv::medianBlur(plane, plane, size); });
}

Planes opencv_gaussian_blur(const Planes& from, int size, double sigma, Scratch& scratch) {
  return each_plane(from, scratch,
                    [&](cv::Mat plane) { cv::GaussianBlur(plane, plane, {size, size}, sigma); });
}

Planes clahe(const Planes& from, double clip_limit, const std::array<int, 2>& tiles, Scratch& scratch) {
  const auto equalise = [&](cv::Mat plane) {
    cv::createCLAHE(clip_limit, {tiles[0], tiles[1]})->apply(plane.clone(), plane);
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

Planes through_jpeg(const Planes& from, int quality, Scratch& scratch) {
  constexpr int longest_side = 65'500;
  if (std::max(from.width, from.height) > longest_side) throw DataError("is too large to become a JPEG");
  const Planes to = copy_of(from, scratch);
  std::vector<cv::Mat> planes(to.channels);
  for (int channel = 0; channel < to.channels; ++channel) planes[channel] = plane_of(to, channel);
  cv::Mat merged;
  cv::merge(planes, merged);
  std::vector<std::uint8_t> file;
  cv::imencode(".jpg", merged, file, {cv::IMWRITE_JPEG_QUALITY, quality});
  cv::split(cv::imdecode(file, cv::IMREAD_UNCHANGED), planes.data());
  return to;
}

std::vector<std::array<int, 2>> line_pixels(const std::array<int, 2>& from, const std::array<int, 2>& to,
                                            int size) {
  cv::LineIterator line(cv::Size(size, size), {from[0], from[1]}, {to[0], to[1]}, 8, true);
  std::vector<std::array<int, 2>> pixels;
  for (int i = 0; i < line.count; ++i, ++line) pixels.push_back({line.pos().x, line.pos().y});
  return pixels;
}

Planes with_rows_downwards(const Planes& from, Scratch& scratch) {
  return from.row_step > 0 ? from : copy_of(from, scratch);
}

void opencv_gaussian_blur(const Grid& values, int size, double sigma, PaddingMode border) {
  cv::GaussianBlur(plane_of(values), plane_of(values), {size, size}, sigma, sigma, border_type(border));
}

void opencv_resize(const Grid& from, OpencvFilter filter, const Grid& to) {
  cv::resize(plane_of(from), plane_of(to), {to.width, to.height}, 0, 0, static_cast<int>(filter));
}

OpencvRemap::OpencvRemap(const Places& places, const Sampler& sampler, Scratch& scratch)
    : sampler_(sampler),
      pixels_(scratch.take<std::int16_t>(std::size_t{2} * places.width * places.height)),
      fractions_(scratch.take<std::uint16_t>(std::size_t{1} * places.width * places.height)) {
  const auto fraction = [](int place) {
    return place >> (Places::bits - Places::used_bits) & ((1 << Places::used_bits) - 1);
  };
  std::size_t i = 0;
  for (int y = 0; y < places.height; ++y) {
    for (int x = 0; x < places.width; ++x, ++i) {
      const int u = places.xs[y * places.row_step + x] + places.row_xs[y];
      const int v = places.ys[y * places.row_step + x] + places.row_ys[y];
      pixels_[2 * i] = cv::saturate_cast<std::int16_t>(u >> Places::bits);
      pixels_[2 * i + 1] = cv::saturate_cast<std::int16_t>(v >> Places::bits);
      fractions_[i] = fraction(v) << Places::used_bits | fraction(u);
    }
  }
}

void OpencvRemap::run(const Grid& from, int fill, const Grid& to) const {
  if (std::max({from.width, from.height, to.width, to.height}) >= INT16_MAX)
    throw DataError("has a side of 32,767 pixels or more, which OpenCV does not warp; crop it first");
  const cv::Size size(to.width, to.height);
  const bool blends = sampler_.filter != OpencvFilter::nearest;
  cv::remap(plane_of(from), plane_of(to), cv::Mat(size, CV_16SC2, pixels_),
            blends ? cv::Mat(size, CV_16U, fractions_) : cv::Mat(), static_cast<int>(sampler_.filter),
            border_type(sampler_.border), fill);
}

}  // namespace lumi_pack::image
