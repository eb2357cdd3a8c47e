#include <fmt/format.h>
#include <png.h>

#include <csetjmp>
#include <cstdio>
#include <new>

#include "image/codecs/png.hpp"

// libpng is called directly because under OpenCV it prints its warnings and errors.
namespace lumi_pack::image {
namespace {

class PngReader {
 public:
  explicit PngReader(io::ByteSpan file) : rest_(file) {
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, png_const_charp) {});
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, this, supply);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  void read(std::uint8_t* pixels, std::size_t row_bytes, int height) {
    if (setjmp(png_jmpbuf(png_)) != 0)
      throw DataError(cut_short_ ? "is cut short" : fmt::format("is a damaged PNG: {}", cause_));
    // Text and colour profiles change no pixel here, and can inflate to any size.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png_, info_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    if (png_get_rowbytes(png_, info_) != row_bytes) png_error(png_, "two headers disagree");
    for (int pass = 0; pass < passes; ++pass)
      for (int y = 0; y < height; ++y) png_read_row(png_, pixels + y * row_bytes, nullptr);
  }

 private:
  static void fail(png_structp png, png_const_charp cause) {
    auto& self = *static_cast<PngReader*>(png_get_error_ptr(png));
    std::snprintf(self.cause_, sizeof self.cause_, "%s", cause);
    png_longjmp(png, 1);
  }

  static void supply(png_structp png, png_bytep to, std::size_t count) {
    auto& self = *static_cast<PngReader*>(png_get_io_ptr(png));
    self.cut_short_ = count > self.rest_.size();
    if (self.cut_short_) png_error(png, "");
    std::memcpy(to, self.rest_.data(), count);
    self.rest_ = self.rest_.subspan(count);
  }

  io::ByteSpan rest_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  bool cut_short_ = false;
  char cause_[200] = {};
};

}  // namespace

Raster read_with_libpng(const Png& png, Scratch& scratch) {
  Raster raster = png.layout;
  raster.row_step = raster.row_bytes(png.width);
  auto* values = scratch.take<std::uint8_t>(raster.row_step * png.height);
  PngReader(png.file).read(values, raster.row_step, static_cast<int>(png.height));
  raster.data = values;
  return raster;
}

}  // namespace lumi_pack::image
