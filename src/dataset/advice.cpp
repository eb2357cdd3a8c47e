#include "dataset/advice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "image/jpeg/jpeg.hpp"

namespace lumi_pack::dataset {
namespace {

constexpr int usual_crop = 224;
constexpr int usual_detection_crop = 640;
constexpr std::size_t pictures_compared = 9;
// From this shorter side on, nearly every random crop, and a detector's whole picture, is decoded at half its
// size or less.
constexpr int least_advised_side = 6 * usual_crop;

}  // namespace

TypicalPicture typical_picture(const Dataset& data) {
  std::vector<TypicalPicture> some;
  for (std::size_t i = 0; i < pictures_compared; ++i) {
    const std::size_t id = i * data.size() / pictures_compared;
    const Shape shape = data.shape(id);
    const int side = std::min(shape.height, shape.width);
    some.push_back({id, side, data.schema().detection ? usual_detection_crop : std::min(side, usual_crop)});
  }
  std::ranges::sort(some, {}, &TypicalPicture::side);
  return some[some.size() / 2];
}

std::string dct_scaling_advice(const Dataset& data) {
  const std::vector<Field> fields = data.image_fields();
  if (data.size() == 0 || fields.empty() || fields.front().type != FieldType::picture) return {};
  try {
    const auto [id, side, crop] = typical_picture(data);
    if (side < least_advised_side || !image::is_jpeg(data.read(id))) return {};
    return fmt::format(
        "These JPEGs are large: if your first steps crop or shrink them to about {} pixels, "
        "Loader(dct_scaling=True) decodes them much faster, and changes only fine texture.",
        crop);
  } catch (const DataError&) {
    return {};  // Whoever loads that picture is told of its damage.
  }
}

std::string advice_after_packing(const PackResult& result, const std::filesystem::path& dest) {
  if (!result.info || !result.dry_run.empty() || result.info->splits.empty()) return {};
  const SplitInfo& largest = *std::ranges::max_element(result.info->splits, {}, &SplitInfo::samples);
  try {
    const std::string advice = dct_scaling_advice(Dataset(dest, {.split = largest.name, .retry_seconds = 0}));
    return advice.empty() ? advice : advice + '\n';
  } catch (const Error&) {
    return {};  // The pack is complete, and must not seem to have failed.
  }
}

}  // namespace lumi_pack::dataset
