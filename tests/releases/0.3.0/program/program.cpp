// Uses what 0.3.0 added to the public API, as a user's program would. It is never changed: if it stops
// building or running, mend the library. Its arguments are tests/packs/v1 and a folder to write in.

#include <cstdio>
#include <cstdlib>
#include <lumi_pack/custom.hpp>
#include <lumi_pack/dataset.hpp>
#include <lumi_pack/loader.hpp>
#include <lumi_pack/log.hpp>
#include <lumi_pack/transforms.hpp>
#include <lumi_pack/writer.hpp>

using namespace lumi_pack;
using Path = std::filesystem::path;
using Names = std::vector<std::string>;

void check(bool holds, int line) {
  if (holds) return;
  std::fprintf(stderr, "program.cpp:%d does not hold\n", line);
  std::exit(1);
}
#define CHECK(...) check((__VA_ARGS__), __LINE__)

Batch first_batch(const Dataset& data, LoaderOptions options) {
  return Loader(data, std::move(options)).next().value_or(Batch());
}

// By position and by name, which must mean the same.
void steps(const Path& packs) {
  constexpr Interpolation lanczos = Interpolation::lanczos;
  const std::vector<std::pair<Step, Step>> pairs{
      {RandomRotate90{0.9}, RandomRotate90{.p = 0.9}},
      {Transpose{1}, Transpose{.p = 1}},
      {PercentileScale{10, 80, true}, PercentileScale{.low = 10, .high = 80, .clip = true}},
      {FillNoData{1, {9}}, FillNoData{.value = 1, .nodata = {9}}},
      {RandomShortestSize{{9, 12}, 14, lanczos},
       RandomShortestSize{.min_size = {9, 12}, .max_size = 14, .interpolation = lanczos}},
      {RandomResize{5, 9, lanczos}, RandomResize{.min_size = 5, .max_size = 9, .interpolation = lanczos}},
      {ScaleJitter{{9, 20}, {1, 2}, lanczos},
       ScaleJitter{.target_size = {9, 20}, .scale_range = {1, 2}, .interpolation = lanczos}},
      {RandomSizeCrop{3, 9}, RandomSizeCrop{.min_size = 3, .max_size = 9}},
      {RandomIoUCrop{0.4, 0.9, 0.6, 1.5, {0.1}, 20}, RandomIoUCrop{.min_scale = 0.4,
                                                                   .max_scale = 0.9,
                                                                   .min_aspect_ratio = 0.6,
                                                                   .max_aspect_ratio = 1.5,
                                                                   .sampler_options = {0.1},
                                                                   .trials = 20}},
      {RandomZoomOut{{3, 4, 5}, {2, 3}, 1}, RandomZoomOut{.fill = {3, 4, 5}, .side_range = {2, 3}, .p = 1}},
      {RandomPhotometricDistort{{0, 2}, {1, 3}, {0, 1}, {0, 0.5}, 1},
       RandomPhotometricDistort{
           .brightness = {0, 2}, .contrast = {1, 3}, .saturation = {0, 1}, .hue = {0, 0.5}, .p = 1}},
      {SanitizeBoundingBoxes{2, 120}, SanitizeBoundingBoxes{.min_size = 2, .min_area = 120}},
      {ConvertBoundingBoxFormat{BoxFormat::xywh}, ConvertBoundingBoxFormat{.format = BoxFormat::xywh}},
      {On{{"image"}, {Grayscale{}, RGB{}}}, On{.fields = {"image"}, .transforms = {Grayscale{}, RGB{}}}},
  };
  const Dataset coco(packs / "coco.zip");
  for (const auto& [a, b] : pairs) {
    const Sample first = coco.sample(0, {a}, 1);
    const Sample second = coco.sample(0, {b}, 1);
    CHECK(first.data == second.data && first.objects.boxes == second.objects.boxes);
  }
  const Custom mark{[](Pixels picture, Draws& draws) {
    picture.row(1, 0)[0] = static_cast<std::uint8_t>(draws.chance(1) ? 7 + draws.below(1) : 0);
  }};
  CHECK(coco.sample(0, {mark}, 1).data.at(1) == 7);
}

void fields(const Path& packs) {
  const Objects objects = Dataset(packs / "coco.zip", {.masks = true, .crowds = false}).objects(0);
  CHECK(objects.areas == std::vector<float>{50.5, 90} && objects.masks.size() == std::size_t{2} * 24 * 32);

  const Dataset deep(packs / "deep", {.image_field = Names{"image", "radar"}, .bands = {{0, 12}, {}}});
  CHECK(deep.image_fields().at(1).name == "radar" && deep.image(0).dtype == DType::uint16);
  const Batch batch = first_batch(deep, {.shuffle = Shuffle::off, .pad_to = 8});
  CHECK(batch.views.at(1).dtype == DType::float32 && batch.images().shapes.at(0) == Shape{16, 16, 2});
  CHECK(batch.images().sizes.at(0) == Shape{10, 12, 2} && batch.images().geometry.at(0)[0] == 1);
  CHECK(batch.original_sizes.at(0).width == 12 && deep.sample(0, {}, 0).others.size() == 1);
}

void writing_and_loading(const Path& work) {
  for (const int task : {0, 1}) {
    WriterOptions options{.classes = {"ant", "bee"}, .kinds = {{"age", FieldType::float64}}, .resume = true};
    options.pack.task = {task, 2};
    Writer writer(work / "written", options);
    const Image picture{{4, 8, 1}, std::vector<std::uint8_t>(32, 9), DType::uint8};
    const Values sample{{"image", picture},
                        {"label", std::int64_t{task}},
                        {"age", std::int64_t{3}},
                        {"notes", Encoded{FieldType::json, "[1]"}}};
    CHECK(writer.add("train", sample) && !writer.is_full() && writer.finish().problems.empty());
  }
  const Dataset data(work / "written");
  CHECK(data.size() == 2 && data.label(1) == 1 && data.column("age").reals == std::vector<double>{3, 3});

  const Batch bucket =
      first_batch(data, {.transform = {BucketCrop{.random = true}}, .buckets = {{2, 2}, {2, 4}}});
  CHECK(bucket.images().shapes.at(0).width == 4);

  Loader listed(data, {.shuffle = Shuffle::off, .listed = true});
  listed.start();
  listed.list_batches({.ids = {1, 1, 0}, .repeats = {0, 1, 0}, .ends = {3}, .padding = 0});
  CHECK(listed.next().value_or(Batch()).ids == std::vector<std::int64_t>{1, 1, 0});

  const auto ids = std::make_shared<std::vector<std::size_t>>(3, 1);
  Loader lent(data, {.lent_subset = Lent<std::size_t>{*ids, ids}});
  lent.start_after(1);
  CHECK(lent.batches_left() == 2 && lent.next().value_or(Batch()).ids.at(0) == 1);
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  set_log_handler([](LogLevel, std::string_view) {});
  const Path packs = Path(argv[1]) / "../../releases/0.3.0/packs";
  steps(packs.lexically_normal());
  fields(packs.lexically_normal());
  writing_and_loading(argv[2]);
  std::puts("all is well");
}
