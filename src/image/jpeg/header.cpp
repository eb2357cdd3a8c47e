#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "image/jpeg/jpeg.hpp"

namespace lumi_pack::image {
namespace {

using namespace std::string_view_literals;

enum Marker {
  baseline_frame = 0xc0,
  extended_frame = 0xc1,
  huffman_tables = 0xc4,
  arithmetic_conditioning = 0xcc,
  last_frame = 0xcf,
  first_restart = 0xd0,
  last_restart = 0xd7,
  end_of_image = 0xd9,
  start_of_scan = 0xda,
  quantisation_tables = 0xdb,
  restart_interval = 0xdd,
  jfif = 0xe0,
  exif = 0xe1,
  adobe = 0xee,
  last_application = 0xef,
  comment = 0xfe,
};

/// Passes over whatever lies between segments, as libjpeg does: stray bytes, fill bytes and coded data.
class Segments {
 public:
  explicit Segments(io::ByteSpan file) : rest_(file.subspan(2)) {}

  /// False at the end of the picture or of the file.
  bool next() {
    do {
      const std::size_t at = io::as_text(rest_).find('\xff');
      if (at == std::string_view::npos || rest_.size() - at < 4) return false;
      marker = rest_[at + 1];
      rest_ = rest_.subspan(at + 1);
    } while (marker <= 1 || marker == 0xff || (marker >= first_restart && marker <= last_restart));
    const std::size_t length = std::max(rest_[1] << 8 | rest_[2], 2);
    if (marker == end_of_image || length >= rest_.size()) return false;
    content = rest_.subspan(3, length - 2);
    rest_ = rest_.subspan(1 + length);
    return true;
  }

  [[nodiscard]] io::ByteSpan rest() const { return rest_; }

  int marker = 0;
  io::ByteSpan content;

 private:
  io::ByteSpan rest_;
};

/// Anything unusual only makes a file not seekable: libjpeg then decides what it means.
class Parser {
 public:
  Jpeg parse(io::ByteSpan file) {
    jpeg_.file = file;
    Segments segments(file);
    while (segments.marker != start_of_scan) {
      if (!segments.next()) throw DataError("is cut short");
      take(segments.marker, segments.content);
    }
    if (frame_.empty()) throw DataError("is a damaged JPEG: it has no frame header");
    check_size(jpeg_.width, jpeg_.height);
    jpeg_.scan = segments.rest();
    jpeg_.seekable = usual_ && take_scan(segments.content);
    for (int scans = 1; progressive_ && segments.next();) {
      if (segments.marker == start_of_scan && ++scans > max_jpeg_scans)
        throw DataError(fmt::format("has more than {} scans, which is the limit", max_jpeg_scans));
    }
    return jpeg_;
  }

 private:
  void take(int marker, io::ByteSpan content) {
    const std::string_view text = io::as_text(content);
    usual_ &= !content.empty() || marker >= jfif;
    if (marker == huffman_tables) {
      take_huffman_tables(content);
    } else if (marker == quantisation_tables) {
      for (; content.size() >= 65 && content[0] < 4; content = content.subspan(65))
        quantisation_[content[0]] = content.subspan(1, 64);
      usual_ &= content.empty();
    } else if (marker == restart_interval && content.size() == 2) {
      jpeg_.restart_interval = content[0] << 8 | content[1];
    } else if (marker >= baseline_frame && marker <= last_frame && marker != arithmetic_conditioning) {
      take_frame(marker, content);
    } else if (marker == jfif) {
      jfif_ |= text.starts_with("JFIF\0"sv) && text.size() >= 14;
    } else if (marker == exif) {
      if (jpeg_.exif.empty() && text.starts_with("Exif\0\0"sv)) jpeg_.exif = content;
    } else if (marker == adobe) {
      if (text.starts_with("Adobe") && text.size() >= 12) adobe_transform_ = content[11];
    } else {
      usual_ &=
          marker == start_of_scan || marker == comment || (marker >= jfif && marker <= last_application);
    }
  }

  void take_huffman_tables(io::ByteSpan content) {
    while (content.size() >= 17 && (content[0] & ~0x13) == 0) {
      const std::size_t symbols = std::accumulate(&content[1], &content[16] + 1, 0);
      if (symbols > 256 || 17 + symbols > content.size()) break;
      codes_[content[0] >> 4][content[0] & 3] = content.subspan(1, 16 + symbols);
      content = content.subspan(17 + symbols);
    }
    usual_ &= content.empty();
  }

  void take_frame(int marker, io::ByteSpan content) {
    if (!frame_.empty() || content.size() < 6 || content.size() != 6 + 3 * content[5])
      throw DataError("is a damaged JPEG: its frame header is wrong");
    if (content[0] != 8)
      throw DataError(fmt::format("is a {}-bit JPEG; only 8-bit ones are read", content[0]));
    jpeg_.height = content[1] << 8 | content[2];
    jpeg_.width = content[3] << 8 | content[4];
    jpeg_.component_count = content[5];
    if (content[5] != 1 && content[5] != 3 && content[5] != 4)
      throw DataError(fmt::format("is a JPEG with {} components, not 1, 3 or 4", content[5]));
    frame_ = content.subspan(6);
    jpeg_.sequential_huffman = marker <= extended_frame;
    progressive_ = marker % 4 == 2;
    if (marker % 4 == 3) jpeg_.max_reduction = 1;
    usual_ &= marker <= extended_frame && content[5] != 4 && std::max(jpeg_.width, jpeg_.height) <= 65'500;
  }

  [[nodiscard]] bool is_ycbcr() const {
    if (jfif_) return true;
    if (adobe_transform_ >= 0) return adobe_transform_ == 1;
    return frame_[0] != 'R' || frame_[3] != 'G' || frame_[6] != 'B';
  }

  bool take_scan(io::ByteSpan content) {
    const int count = jpeg_.component_count;
    if (content.size() != 4 + 2 * count || content[0] != count) return false;
    for (int i = 0; i < count; ++i) {
      const io::ByteSpan own = frame_.subspan(3 * i, 3);
      const int tables = content[2 + 2 * i];
      if (content[1 + 2 * i] != own[0] || own[2] > 3 || (tables & ~0x33) != 0) return false;
      auto& component = jpeg_.components[i];
      component = {own[1] >> 4, own[1] & 15, quantisation_[own[2]], codes_[0][tables >> 4],
                   codes_[1][tables & 3]};
      if (component.quantisation.empty() || component.dc_codes.empty() || component.ac_codes.empty())
        return false;
      if (std::min(component.across, component.down) < 1 || std::max(component.across, component.down) > 2)
        return false;
    }
    auto& [luma, blue, red] = jpeg_.components;
    if (count == 1) {
      luma.across = luma.down = 1;  // A scan of one component has MCUs of one block.
      return true;
    }
    const bool distinct = frame_[0] != frame_[3] && frame_[0] != frame_[6] && frame_[3] != frame_[6];
    return distinct && is_ycbcr() && blue.across == red.across && blue.down == red.down &&
           blue.across <= luma.across && blue.down <= luma.down && blue.across * blue.down <= 2;
  }

  Jpeg jpeg_;
  io::ByteSpan frame_;
  std::array<io::ByteSpan, 4> quantisation_;
  std::array<std::array<io::ByteSpan, 4>, 2> codes_;
  bool usual_ = true;
  bool progressive_ = false;
  bool jfif_ = false;
  int adobe_transform_ = -1;
};

}  // namespace

Jpeg parse_jpeg(io::ByteSpan file) { return Parser().parse(file); }

}  // namespace lumi_pack::image
