#pragma once

#include <array>
#include <vector>

#include "image/codecs/decode.hpp"
#include "transform/pipeline.hpp"

namespace lumi_pack::test {

/// Slopes, hard edges and some noise.
Image draw(const Shape& shape, std::uint64_t seed);

struct JpegOptions {
  std::array<int, 4> sampling{2, 2, 1, 1};  ///< Luma across and down, then chroma.
  int quality = 85;
  bool optimise = false;
  bool progressive = false;
  int restart_interval = 0;
};

/// These two call libjpeg and nothing of the layer under test.
io::Bytes make_jpeg(const Image& image, const JpegOptions& options = {});
Image libjpeg_pixels(io::ByteSpan file, int reduction = 1);

/// With a segment put in after the start marker.
io::Bytes with_segment(io::Bytes jpeg, int marker, std::string_view content);
io::Bytes with_orientation(const io::Bytes& jpeg, int orientation);

image::Source raw(const Image& image);

/// The bytes that a pipeline writes, with a check that it writes no others.
io::Bytes run(const Transform& transform, const image::Source& source, std::uint64_t seed = 0,
              const transform::PipelineOptions& options = {.channels_last = true},
              const transform::Follower& follow = {});

}  // namespace lumi_pack::test
