#include "pack/plan/scene_layer.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "archive/temporary_file.hpp"
#include "image/codecs/encode.hpp"
#include "image/codecs/mask.hpp"
#include "image/codecs/tiff_pages.hpp"

namespace lumi_pack::packing {
namespace {

constexpr std::uint64_t max_scene_bytes_in_memory = 64 << 20;

bool decodes_by_rows(io::ByteSpan file) {
  if (image::is_jpeg(file)) return false;
  const auto header = image::find_codec(file).header;
  return header == image::tiff_header || header == image::jpeg2000_header || header == image::npy_header;
}

}  // namespace

SceneFile::SceneFile(const archive::Tree& tree, const archive::Entry& entry,
                     const archive::TreeOptions& options) {
  if (entry.size <= max_scene_bytes_in_memory) {
    bytes = held_ = tree.read(entry, entry.size);
    return;
  }
  const archive::TemporaryFile copy(options.scratch_folder);
  std::uint64_t end = 0;
  tree.stream(entry, [&](io::ByteSpan piece) { copy.write(std::exchange(end, end + piece.size()), piece); });
  void* start = ::mmap(nullptr, entry.size, PROT_READ, MAP_SHARED, copy.descriptor(), 0);
  if (start == MAP_FAILED) throw IoError(entry.name + ": cannot be mapped into memory");
  mapped_ = start;
  bytes = {static_cast<const std::uint8_t*>(start), entry.size};
}

SceneFile::~SceneFile() {
  if (mapped_ != nullptr) ::munmap(mapped_, bytes.size());
}

void SceneFile::release() const {
  if (mapped_ != nullptr) ::madvise(mapped_, bytes.size(), MADV_DONTNEED);
}

SceneLayer::SceneLayer(const layout::Catalog& catalog, const Field& field,
                       std::span<const std::uint32_t> entries, const archive::TreeOptions& options) {
  for (const std::uint32_t entry : entries)
    files_.emplace_back(*catalog.tree, catalog.listing.entries[entry], options);
  const bool is_mask = field.type == FieldType::mask;
  image::Source source{.bytes = files_[0].bytes, .upright = catalog.schema.upright && !is_mask};
  for (std::size_t i = 1; i < files_.size(); ++i) source.more_bands.push_back(files_[i].bytes);
  source.is_scene = std::ranges::all_of(files_, decodes_by_rows, &SceneFile::bytes);
  picture_.emplace(source);
  wants_numbers_ = is_mask && field.mask.colours.empty();
  if (is_mask && !source.is_scene)
    mask_ = field.mask.wide ? image::decode_mask(source.bytes, field.mask)
                            : image::mask_values(source.bytes, !wants_numbers_);
  keeps_values_ = mask_ ? mask_->dtype != DType::uint8 : picture_->header().is_deep || field.pixels.bands > 0;
  has_alpha_ = !is_mask && picture_->band_count() == 4;
}

image::Grid SceneLayer::rows(int top, int count, image::Scratch& scratch) {
  const image::Rect part{0, top, shape().width, count};
  if (mask_) return image::Grid::of(*mask_).crop(part);
  if (whole_) return whole_->crop(part);
  scratch.rewind(0);
  for (const SceneFile& file : files_) file.release();
  if (wants_numbers_) {
    if (const auto numbers = image::tiff_mask_numbers(files_[0].bytes, part, true, scratch)) return *numbers;
  }
  const bool is_partial = picture_->header().is_scene;
  const image::Rect wanted = is_partial ? part : picture_->whole();
  const image::Grid values = keeps_values_ || has_alpha_
                                 ? picture_->read_bands({}, picture_->header().number, wanted, scratch)
                                 : image::Grid::of(picture_->read(wanted, 1, scratch));
  return is_partial ? values : whole_.emplace(values).crop(part);
}

io::Bytes SceneLayer::encoded(const image::Grid& tile) const {
  if (keeps_values_) return image::encode_values(tile, picture_->header().nodata, "tiff");
  if (has_alpha_) return image::encode_values(tile, NAN, "png");
  return image::encode(image::to_image(tile, DType::uint8), "png", 0).bytes;
}

}  // namespace lumi_pack::packing
