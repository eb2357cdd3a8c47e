#include "support/pictures.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

// After <cstdio>, which it needs.
#include <jpeglib.h>

namespace lumi_pack::test {

Image draw(const Shape& shape, std::uint64_t seed) {
  Image image{shape, io::Bytes(shape.elements())};
  io::Random random{seed};
  const int tile = 3 + static_cast<int>(random.below(20));
  const std::uint64_t noise = 1 + random.below(60);
  std::uint8_t* pixel = image.pixels.data();
  for (int y = 0; y < shape.height; ++y)
    for (int x = 0; x < shape.width; ++x)
      for (int c = 0; c < shape.channels; ++c)
        *pixel++ = (x / tile + y / tile * (c + 1)) % 3 * 90 + (x * c + y) / 2 + random.below(noise);
  return image;
}

io::Bytes make_jpeg(const Image& image, const JpegOptions& options) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct info{.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&info);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &bytes, &size);
  info.image_width = image.shape.width;
  info.image_height = image.shape.height;
  info.input_components = image.shape.channels;
  info.in_color_space = image.shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, options.quality, TRUE);
  for (int i = 0; i < info.num_components; ++i) {
    info.comp_info[i].h_samp_factor = options.sampling[i == 0 ? 0 : 2];
    info.comp_info[i].v_samp_factor = options.sampling[i == 0 ? 1 : 3];
  }
  info.optimize_coding = options.optimise ? TRUE : FALSE;
  info.restart_interval = options.restart_interval;
  if (options.progressive) jpeg_simple_progression(&info);
  jpeg_start_compress(&info, TRUE);
  for (int y = 0; y < image.shape.height; ++y) {
    auto* row = const_cast<std::uint8_t*>(&image.pixels[y * image.shape.width * image.shape.channels]);
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  io::Bytes file(bytes, bytes + size);
  std::free(bytes);
  return file;
}

Image libjpeg_pixels(io::ByteSpan file, int reduction) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct info{.err = jpeg_std_error(&errors)};
  errors.output_message = [](j_common_ptr) {};
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, file.data(), file.size());
  jpeg_read_header(&info, TRUE);
  info.scale_denom = reduction;
  jpeg_start_decompress(&info);
  Image image{
      {static_cast<int>(info.output_height), static_cast<int>(info.output_width), info.output_components}};
  image.pixels.resize(image.shape.elements());
  for (int y = 0; y < image.shape.height; ++y) {
    std::uint8_t* row = &image.pixels[y * image.shape.width * image.shape.channels];
    jpeg_read_scanlines(&info, &row, 1);
  }
  jpeg_destroy_decompress(&info);
  return image;
}

io::Bytes with_segment(io::Bytes jpeg, int marker, std::string_view content) {
  const std::size_t length = content.size() + 2;
  std::string segment{'\xff', static_cast<char>(marker), static_cast<char>(length >> 8),
                      static_cast<char>(length)};
  segment += content;
  jpeg.insert(jpeg.begin() + 2, segment.begin(), segment.end());
  return jpeg;
}

io::Bytes with_orientation(const io::Bytes& jpeg, int orientation) {
  std::string exif("Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\0\0\0\0\0\0\0", 32);
  exif[25] = static_cast<char>(orientation);
  return with_segment(jpeg, 0xe1, exif);
}

image::Source raw(const Image& image) {
  return {.bytes = image.pixels, .encoding = image::Encoding::raw, .shape = image.shape};
}

io::Bytes run(const Transform& transform, const image::Source& source, std::uint64_t seed,
              const transform::PipelineOptions& options, const transform::Follower& follow) {
  constexpr int guard = 64;
  const transform::Pipeline pipeline(transform, options);
  const std::size_t size =
      pipeline.output_shape(source.shape, {seed}).elements() * element_bytes(pipeline.dtype());
  io::Bytes bytes(size + 2 * guard, 0xa5);
  transform::Pipeline::View view{&pipeline, {seed}, &bytes[guard], follow};
  transform::Pipeline::run(source, {&view, 1});
  if (std::count(bytes.begin(), bytes.begin() + guard, 0xa5) +
          std::count(bytes.end() - guard, bytes.end(), 0xa5) !=
      2 * guard)
    throw std::logic_error("the pipeline wrote outside its result");
  return {bytes.begin() + guard, bytes.end() - guard};
}

}  // namespace lumi_pack::test
