#include "sample/pixel_formats.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "image/picture.hpp"
#include "io/messages/text.hpp"

namespace lumi_pack::sample {
namespace {

struct Looks {
  struct Alike {
    std::size_t pictures = 0;
    DType dtype = DType::uint8;
  };

  std::map<int, Alike> by_bands;
  std::size_t deep = 0;
  std::size_t photos = 0;

  void add(const std::optional<image::Source>& source) {
    if (!source) {
      ++photos;
      return;
    }
    const image::Picture picture(*source);
    ++(picture.header().is_deep ? deep : photos);
    Alike& alike = by_bands[std::min(picture.band_count(), image::max_bands)];
    alike = {alike.pictures + 1,
             image::common_type(alike.dtype, image::delivered_type(picture.header().number))};
  }

  [[nodiscard]] int commonest_bands() const {
    return std::ranges::max_element(by_bands, {}, [](const auto& each) { return each.second.pictures; })
        ->first;
  }
};

}  // namespace

bool may_be_deep(std::string_view name) {
  constexpr auto photo_endings =
      std::to_array<std::string_view>({"jpg", "jpeg", "webp", "bmp", "gif", "avif", "mpo"});
  return std::ranges::count(photo_endings, io::lower(name.substr(name.rfind('.') + 1))) == 0;
}

void settle_pixel_formats(Schema& schema, std::size_t count, std::size_t looks, const PictureAt& picture) {
  looks = std::min(looks, count);
  for (std::size_t place = 0; place < schema.fields.size(); ++place) {
    Field& field = schema.fields[place];
    if (field.type != FieldType::picture || !field.band_of.empty() || field.mode == Mode::stored) continue;
    Looks found;
    // It stops once the rest cannot change that they are photos.
    for (std::size_t i = 0; i < looks && (2 * found.photos < looks || field.pixels.bands > 0); ++i) {
      try {
        found.add(picture(place, i * count / looks));
      } catch (const DataError&) {
        continue;  // It is reported when its own turn comes.
      }
    }
    if (field.pixels.bands == 0 && found.deep <= found.photos) continue;
    const int bands = field.pixels.bands > 0 ? field.pixels.bands : found.commonest_bands();
    field.pixels = {found.by_bands[bands].dtype, bands};
    field.mode = Mode::stored;
  }
}

void require_same_stacks(const Schema& first, const Schema& second) {
  const auto bands_of = [](const Schema& schema) {
    std::set<std::string_view> names;
    for (const Field& field : schema.fields) {
      if (!field.band_of.empty()) names.insert(field.name);
    }
    return names;
  };
  if (bands_of(first) != bands_of(second))
    throw UsageError("their {band} files are of different bands; name the same for both, as in {band:B2,B3}");
}

}  // namespace lumi_pack::sample
