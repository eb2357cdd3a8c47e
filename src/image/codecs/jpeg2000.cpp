// OpenJPEG decodes only the blocks that the wanted part touches. The 8-bit pixels are Pillow's: values are
// shifted to 8 bits, and bands that are stored at a lower resolution repeat theirs.

#include <fmt/format.h>
#include <openjpeg.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>

#include "image/codecs/codec.hpp"
#include "image/codecs/raster.hpp"

namespace lumi_pack::image {
namespace {

class Jpeg2000 {
 public:
  explicit Jpeg2000(io::ByteSpan file)
      : file_(file),
        codec_(opj_create_decompress(file[0] == 0xff ? OPJ_CODEC_J2K : OPJ_CODEC_JP2), opj_destroy_codec) {
    if (!codec_ || !stream_) throw std::bad_alloc();
    connect();
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    opj_image_t* read = nullptr;
    const bool is_read = opj_setup_decoder(codec_.get(), &parameters) != 0 &&
                         opj_read_header(stream_.get(), codec_.get(), &read) != 0;
    image_.reset(read);
    if (!is_read || image_->numcomps == 0) fail();
  }
  Jpeg2000(const Jpeg2000&) = delete;
  Jpeg2000& operator=(const Jpeg2000&) = delete;

  [[nodiscard]] Header header() const {
    const opj_image_comp_t& first = image_->comps[0];
    Header header{.width = image_->x1 - image_->x0, .height = image_->y1 - image_->y0};
    header.bits = static_cast<int>(first.prec);
    header.is_deep = first.prec > 8 || image_->numcomps > 4;
    if (!header.is_deep) return header;  // A palette shows its colours only in decoding.
    header.bands = static_cast<int>(image_->numcomps);
    header.channels = header.bands >= 3 ? 3 : 1;
    header.number = number_called(first.sgnd != 0 ? 'i' : 'u', first.prec <= 8    ? 1
                                                               : first.prec <= 16 ? 2
                                                                                  : 4);
    return header;
  }

  /// Every band of `part`, as int32.
  Grid decode(const Rect& part, Scratch& scratch) {
    const std::span bands(image_->comps, image_->numcomps);
    const int left = static_cast<int>(image_->x0) + part.x;
    const int top = static_cast<int>(image_->y0) + part.y;
    const bool is_even = std::ranges::all_of(bands, [](const auto& band) { return band.dx * band.dy == 1; });
    if (is_even &&
        opj_set_decode_area(codec_.get(), image_.get(), left, top, left + part.width, top + part.height) == 0)
      fail();
    if (opj_decode(codec_.get(), stream_.get(), image_.get()) == 0) fail();
    const Grid all =
        Grid::fresh(Number::int32, {part.height, part.width, static_cast<int>(image_->numcomps)}, scratch);
    auto* out = reinterpret_cast<std::int32_t*>(all.data);
    for (const opj_image_comp_t& band : std::span(image_->comps, image_->numcomps)) {
      if (band.data == nullptr || band.w == 0 || band.h == 0) fail();
      const auto place = [](std::int64_t at, std::int64_t step, std::int64_t first, std::int64_t count) {
        return std::clamp<std::int64_t>(at / step - first, 0, count - 1);
      };
      for (int y = top; y < top + part.height; ++y) {
        const std::int32_t* row = band.data + place(y, band.dy, band.y0, band.h) * band.w;
        for (int x = left; x < left + part.width; ++x) *out++ = row[place(x, band.dx, band.x0, band.w)];
      }
    }
    return all;
  }

  Planes levels(const Rect& part, Scratch& scratch) {
    const Grid values = decode(part, scratch);
    const bool has_inks = image_->color_space == OPJ_CLRSPC_CMYK && values.bands >= 4;
    const int colours = values.bands >= 3 ? 3 : 1;
    Planes planes = scratch.planes(part.width, part.height, has_inks ? 4 : colours);
    for (int band = 0; band < planes.channels; ++band) {
      const int bits = static_cast<int>(image_->comps[band].prec);
      const std::int64_t middle = image_->comps[band].sgnd != 0 ? std::int64_t{1} << (bits - 1) : 0;
      const auto level = [&](std::int64_t value) {
        value += middle;
        return std::clamp<std::int64_t>(bits <= 8 ? value << (8 - bits) : ((value >> (bits - 9)) + 1) >> 1, 0,
                                        255);
      };
      for (int y = 0; y < part.height; ++y) {
        const auto* row = reinterpret_cast<const std::int32_t*>(values.at(band, y, 0));
        std::transform(row, row + part.width, planes.row(band, y), level);
      }
    }
    if (has_inks) return from_cmyk(planes);
    if (colours == 3 &&
        (image_->color_space == OPJ_CLRSPC_SYCC || image_->comps[1].dx != image_->comps[0].dx))
      from_ycbcr(planes);
    return planes;
  }

 private:
  static void from_ycbcr(const Planes& planes) {
    for (int y = 0; y < planes.height; ++y) {
      for (int x = 0; x < planes.width; ++x) {
        const double luma = planes.row(0, y)[x];
        const int blue = planes.row(1, y)[x] - 128;
        const int red = planes.row(2, y)[x] - 128;
        const std::array rgb{luma + 1.402 * red, luma - 0.34414 * blue - 0.71414 * red, luma + 1.772 * blue};
        for (int band = 0; band < 3; ++band) planes.row(band, y)[x] = std::clamp(rgb[band], 0.0, 255.0);
      }
    }
  }

  void connect() {
    opj_stream_t* stream = stream_.get();
    opj_stream_set_user_data(stream, this, nullptr);
    opj_stream_set_user_data_length(stream, file_.size());
    opj_stream_set_read_function(stream, [](void* to, OPJ_SIZE_T wanted, void* own) -> OPJ_SIZE_T {
      auto& self = *static_cast<Jpeg2000*>(own);
      if (self.position_ >= self.file_.size()) return -1;
      const std::size_t count = std::min<std::size_t>(wanted, self.file_.size() - self.position_);
      std::memcpy(to, &self.file_[self.position_], count);
      self.position_ += count;
      return count;
    });
    opj_stream_set_skip_function(stream, [](OPJ_OFF_T count, void* own) {
      static_cast<Jpeg2000*>(own)->position_ += count;
      return count;
    });
    opj_stream_set_seek_function(stream, [](OPJ_OFF_T position, void* own) -> OPJ_BOOL {
      static_cast<Jpeg2000*>(own)->position_ = position;
      return OPJ_TRUE;
    });
    const auto complain = [](const char* text, void* own) {
      std::string& complaint = static_cast<Jpeg2000*>(own)->complaint_;
      if (complaint.empty()) complaint.assign(text, std::strcspn(text, "\n"));
    };
    opj_set_error_handler(codec_.get(), complain, this);
  }

  [[noreturn]] void fail() const {
    throw DataError("is a JPEG 2000 file that is damaged or cut short: " + complaint_);
  }

  io::ByteSpan file_;
  std::uint64_t position_ = 0;
  std::string complaint_;
  std::unique_ptr<opj_stream_t, decltype(&opj_stream_destroy)> stream_{opj_stream_create(1 << 16, OPJ_TRUE),
                                                                       opj_stream_destroy};
  std::unique_ptr<opj_codec_t, decltype(&opj_destroy_codec)> codec_;
  std::unique_ptr<opj_image_t, decltype(&opj_image_destroy)> image_{nullptr, opj_image_destroy};
};

}  // namespace

Header jpeg2000_header(io::ByteSpan file) { return Jpeg2000(file).header(); }

Planes read_jpeg2000(io::ByteSpan file, const Header& /*header*/, const Rect& part, Scratch& scratch) {
  return Jpeg2000(file).levels(part, scratch);
}

void read_jpeg2000_values(io::ByteSpan file, const Header& header, const Wanted& wanted, Scratch& scratch) {
  const Grid values = Jpeg2000(file).decode(wanted.part, scratch);
  if (values.bands != header.bands)
    throw DataError("is a JPEG 2000 file with a palette of more than 256 colours");
  wanted.put(values, wanted.part.x, wanted.part.y, 0);
}

}  // namespace lumi_pack::image
