// A TIFF is a directory of tags, whose longer values, further directories and pixels lie anywhere in the
// file. Its head is made by copying every tag, whatever it means, apart from those that say how the pixels
// are cut up and compressed. New ones say that they follow the head, uncompressed, in one strip a plane. So
// EXIF, a GeoTIFF's place on the map and a microscope's notes all stay. A file that refers to more than that,
// such as other pages, is not taken apart.

#include <algorithm>
#include <map>

#include "image/codecs/tiff.hpp"
#include "image/source.hpp"
#include "image/tiles/original.hpp"

namespace lumi_pack::image {
namespace {

constexpr std::array<int, 19> type_bytes{0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
constexpr int lerc_parameters = 50674;
constexpr auto storage_tags = std::to_array({TIFFTAG_FILLORDER, TIFFTAG_FREEOFFSETS, TIFFTAG_FREEBYTECOUNTS,
                                             TIFFTAG_PREDICTOR, TIFFTAG_TILEWIDTH, TIFFTAG_TILELENGTH,
                                             TIFFTAG_TILEOFFSETS, TIFFTAG_TILEBYTECOUNTS, lerc_parameters});
constexpr auto directory_tags = std::to_array({TIFFTAG_EXIFIFD, TIFFTAG_GPSIFD, TIFFTAG_INTEROPERABILITYIFD});
constexpr auto other_picture_tags = std::to_array({TIFFTAG_SUBIFD, TIFFTAG_JPEGIFOFFSET, TIFFTAG_IMAGEDEPTH});

/// Throws DataError for a file that it cannot copy whole.
class HeadWriter {
 public:
  explicit HeadWriter(io::ByteSpan file)
      : file_(file), big_endian_(file[0] == 'M'), word_(at(2, 2) == 43 ? 8 : 4) {}

  io::Bytes write(const Form& form) {
    head_.assign(file_.begin(), file_.begin() + 2 * word_);
    Tags tags = read(at(word_, word_), 0);
    for (const int tag : storage_tags) tags.erase(tag);
    const int strips = form.wrapping == Wrapping::planar ? form.bands : 1;
    const std::uint64_t strip_bytes = form.row_bytes() * form.height / strips;
    tags[TIFFTAG_COMPRESSION] = numbers(TIFF_SHORT, 1, COMPRESSION_NONE);
    tags[TIFFTAG_ROWSPERSTRIP] = numbers(TIFF_LONG, 1, form.height);
    tags[TIFFTAG_STRIPBYTECOUNTS] = numbers(TIFF_LONG, strips, strip_bytes);
    // The first round only finds where the head ends.
    const std::size_t before = head_.size();
    for (int round = 0; round < 2; ++round) {
      tags[TIFFTAG_STRIPOFFSETS] = numbers(TIFF_LONG, strips, head_.size(), strip_bytes);
      head_.resize(before);
      const Tag place = numbers(word_ == 8 ? TIFF_LONG8 : TIFF_LONG, 1, put(tags));
      std::ranges::copy(place.content, head_.begin() + word_);
    }
    return std::move(head_);
  }

 private:
  struct Tag {
    std::uint64_t type = 0;
    io::Bytes content;
  };
  using Tags = std::map<int, Tag>;

  [[nodiscard]] std::uint64_t at(std::uint64_t offset, int count) const {
    return number_at(file_, offset, count, big_endian_);
  }

  [[nodiscard]] Tag numbers(int type, int count, std::uint64_t first, std::uint64_t step = 0) const {
    Tag tag{static_cast<std::uint64_t>(type)};
    for (int i = 0; i < count; ++i) put_number(tag.content, first + i * step, type_bytes[type], big_endian_);
    return tag;
  }

  static void require(bool condition) {
    if (!condition) throw DataError("cannot be copied whole");
  }

  /// The directories that it refers to are written at once.
  Tags read(std::uint64_t entry, int depth) {
    Tags tags;
    std::uint64_t left = at(entry, word_ == 8 ? 8 : 2);
    for (entry += word_ == 8 ? 8 : 2; left > 0; --left, entry += 4 + 2 * word_) {
      const int number = static_cast<int>(at(entry, 2));
      const std::uint64_t type = at(entry + 2, 2);
      const std::uint64_t count = at(entry + 4, word_);
      require(type < type_bytes.size() && type_bytes[type] != 0 && count <= file_.size() &&
              !tags.contains(number) && std::ranges::count(other_picture_tags, number) == 0);
      const std::uint64_t bytes = count * type_bytes[type];
      const std::uint64_t start = bytes > word_ ? at(entry + 4 + word_, word_) : entry + 4 + word_;
      copied_bytes_ += bytes + 12;
      require(start <= file_.size() && bytes <= file_.size() - start && copied_bytes_ <= 2 * file_.size());
      if (std::ranges::count(directory_tags, number) != 0) {
        require(depth < 2 && count == 1 && bytes >= 4);
        tags[number] = numbers(static_cast<int>(type), 1, put(read(at(start, type_bytes[type]), depth + 1)));
      } else {
        require(type != TIFF_IFD && type != TIFF_IFD8);
        tags[number] = {type, {file_.data() + start, file_.data() + start + bytes}};
      }
    }
    require(depth > 0 || at(entry, word_) == 0);
    return tags;
  }

  /// Returns where the directory is.
  std::uint64_t put(const Tags& tags) {
    io::Bytes directory;
    put_number(directory, tags.size(), word_ == 8 ? 8 : 2, big_endian_);
    for (const auto& [number, tag] : tags) {
      put_number(directory, number, 2, big_endian_);
      put_number(directory, tag.type, 2, big_endian_);
      put_number(directory, tag.content.size() / type_bytes[tag.type], word_, big_endian_);
      if (tag.content.size() > word_) {
        put_number(directory, append(tag.content), word_, big_endian_);
      } else {
        directory.insert(directory.end(), tag.content.begin(), tag.content.end());
        directory.resize(directory.size() + word_ - tag.content.size());
      }
    }
    put_number(directory, 0, word_, big_endian_);
    return append(directory);
  }

  std::uint64_t append(io::ByteSpan bytes) {
    const std::size_t start = head_.size();
    head_.insert(head_.end(), bytes.begin(), bytes.end());
    head_.resize(head_.size() + bytes.size() % 2);
    return start;
  }

  io::ByteSpan file_;
  bool big_endian_;
  int word_;
  io::Bytes head_;
  std::uint64_t copied_bytes_ = 0;
};

io::Bytes read_values(TiffFile& tiff, const Form& form) {
  io::Bytes values(form.row_bytes() * form.height);
  io::Bytes buffer(tiff.piece_bytes());
  const int run = tiff.separate ? form.value_bytes : form.pixel_bytes();
  const int swap = form.big_endian ? form.value_bytes - 1 : 0;  // libtiff gives the machine's byte order.
  for (int band = 0; band < (tiff.separate ? form.bands : 1); ++band) {
    for (int top = 0; top < form.height; top += tiff.piece_height) {
      for (int left = 0; left < form.width; left += tiff.piece_width) {
        const Raster piece = tiff.read_piece(left, top, band, buffer.data());
        for (int y = top; y < std::min(top + tiff.piece_height, form.height); ++y) {
          const std::uint8_t* in = piece.row(y - top);
          std::uint8_t* out = &values[y * form.row_bytes() + left * form.pixel_bytes() + band * run];
          for (int x = std::min(tiff.piece_width, form.width - left); x > 0; --x, out += form.pixel_bytes())
            for (int i = 0; i < run; ++i) out[i ^ swap] = *in++;
        }
      }
    }
  }
  return values;
}

}  // namespace

std::optional<Original> take_tiff_apart(io::ByteSpan file) {
  TiffFile tiff(file);
  const TiffColours colours(tiff);
  const Header header = tiff_header(file);
  const int compression = tiff.tag(TIFFTAG_COMPRESSION);
  if (tiff.bits % 8 != 0 || colours.by_libtiff || colours.bands == 4 || tiff.bands > max_bands ||
      compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG)
    return std::nullopt;
  Original original{{tiff.width, tiff.height, tiff.bands, tiff.bits / 8, file[0] == 'M', colours.bands,
                     tiff.tag(TIFFTAG_ORIENTATION), true,
                     tiff.separate ? Wrapping::planar : Wrapping::interleaved, colours.palette, header.number,
                     header.nodata}};
  if (plain_file_bytes(original.form, 0) > max_file_bytes) return std::nullopt;
  try {
    original.head = HeadWriter(file).write(original.form);
  } catch (const DataError&) {
    return std::nullopt;
  }
  original.values = read_values(tiff, original.form);
  return original;
}

}  // namespace lumi_pack::image
