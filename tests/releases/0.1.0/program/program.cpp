// Uses all of the public API of 0.1.0 but torch.hpp, as a user's program would. It is never changed: if it
// stops building or running, mend the library. Its arguments are tests/packs/v1 and a folder to write in.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <lumi_pack/batch.hpp>
#include <lumi_pack/dataset.hpp>
#include <lumi_pack/error.hpp>
#include <lumi_pack/image.hpp>
#include <lumi_pack/info.hpp>
#include <lumi_pack/loader.hpp>
#include <lumi_pack/log.hpp>
#include <lumi_pack/pack.hpp>
#include <lumi_pack/preview.hpp>
#include <lumi_pack/progress.hpp>
#include <lumi_pack/rank.hpp>
#include <lumi_pack/schema.hpp>
#include <lumi_pack/transforms.hpp>

using namespace lumi_pack;
using Path = std::filesystem::path;
using Bytes = std::vector<std::uint8_t>;
using Ids = std::vector<std::int64_t>;

void check(bool holds, int line) {
  if (holds) return;
  std::fprintf(stderr, "program.cpp:%d does not hold\n", line);
  std::exit(1);
}
#define CHECK(...) check((__VA_ARGS__), __LINE__)

template <class Wanted, class Call>
bool throws(Call call) {
  try {
    call();
  } catch (const Error& error) {
    return dynamic_cast<const Wanted*>(&error) != nullptr;
  }
  return false;
}

template <auto... Values>
constexpr bool count_from_zero() {
  int next = 0;
  return ((static_cast<int>(Values) == next++) && ...);
}
static_assert(count_from_zero<Mode::rgb, Mode::grey>());
static_assert(count_from_zero<DType::uint8, DType::float32, DType::float16, DType::bfloat16>());
static_assert(count_from_zero<Interpolation::bilinear, Interpolation::bicubic>());
static_assert(count_from_zero<PaddingMode::constant, PaddingMode::edge, PaddingMode::reflect,
                              PaddingMode::symmetric>());
static_assert(count_from_zero<Shuffle::automatic, Shuffle::on, Shuffle::off, Shuffle::stored>());
static_assert(count_from_zero<LogLevel::info, LogLevel::warning>());
static_assert(element_bytes(DType::uint8) == 1 && element_bytes(DType::float32) == 4 &&
              element_bytes(DType::bfloat16) == 2);
static_assert(Shape{2, 3, 4}.elements() == 24 && std::is_base_of_v<std::runtime_error, Error>);

// Each struct gets the same values by position and by name.
void initialisers() {
  {
    const Shape a{1, 2, 3};
    const Shape b{.height = 1, .width = 2, .channels = 3};
    CHECK(a.height == b.height && a.width == b.width && a.channels == b.channels);
  }
  {
    const Image a{{1, 2, 1}, {3, 4}};
    const Image b{.shape = {1, 2, 1}, .pixels = {3, 4}};
    CHECK(a.shape == b.shape && a.pixels == b.pixels);
  }
  {
    const Objects a{{1}, {{1, 2, 3, 4}}, {{{5, 6}}}, {{{7, 8, 2}}}};
    const Objects b{
        .labels = {1}, .boxes = {{1, 2, 3, 4}}, .polygons = {{{5, 6}}}, .keypoints = {{{7, 8, 2}}}};
    CHECK(a.labels == b.labels && a.boxes == b.boxes && a.polygons == b.polygons &&
          a.keypoints == b.keypoints);
  }
  {
    const Problem a{"a", "b"};
    const Problem b{.file = "a", .cause = "b"};
    CHECK(a.file == b.file && a.cause == b.cause);
  }
  {
    const Schema a{"yolo", {"a"}, {"b"}, Mode::grey, true, false, true, 2, 3, {1, 0}};
    const Schema b{.layout = "yolo",
                   .classes = {"a"},
                   .class_names = {"b"},
                   .mode = Mode::grey,
                   .upright = true,
                   .detection = false,
                   .polygons = true,
                   .keypoint_count = 2,
                   .keypoint_dims = 3,
                   .flip_idx = {1, 0}};
    CHECK(a.layout == b.layout && a.classes == b.classes && a.class_names == b.class_names &&
          a.mode == b.mode && a.upright == b.upright && a.detection == b.detection &&
          a.polygons == b.polygons && a.keypoint_count == b.keypoint_count &&
          a.keypoint_dims == b.keypoint_dims && a.flip_idx == b.flip_idx);
  }
  {
    const SplitInfo a{"a", 1, 2, 3, 4, 5, 6};
    const SplitInfo b{
        .name = "a", .samples = 1, .bytes = 2, .shards = 3, .unusable = 4, .unlabelled = 5, .objects = 6};
    CHECK(a.name == b.name && a.samples == b.samples && a.bytes == b.bytes && a.shards == b.shards &&
          a.unusable == b.unusable && a.unlabelled == b.unlabelled && a.objects == b.objects);
  }
  {
    const Info a{1, "a", "b", {"c"}, {{"d"}}, 2, 3, 4, false};
    const Info b{.format_version = 1,
                 .format = "a",
                 .identity = "b",
                 .schema = {"c"},
                 .splits = {{"d"}},
                 .other_files = 2,
                 .unstored_files = 3,
                 .bytes = 4,
                 .originals = false};
    CHECK(a.format_version == b.format_version && a.format == b.format && a.identity == b.identity &&
          a.schema == b.schema && a.other_files == b.other_files && a.unstored_files == b.unstored_files &&
          a.bytes == b.bytes && a.originals == b.originals);
  }
  {
    const DatasetOptions a{"a", Mode::grey, 1};
    const DatasetOptions b{.split = "a", .mode = Mode::grey, .label_offset = 1};
    CHECK(a.split == b.split && a.mode == b.mode && a.label_offset == b.label_offset);
  }
  {
    const Sample a{{1, 2, 3}, DType::float16, {4}, Objects{}};
    const Sample b{.shape = {1, 2, 3}, .dtype = DType::float16, .data = {4}, .objects = Objects{}};
    CHECK(a.shape == b.shape && a.dtype == b.dtype && a.data == b.data);
  }
  {
    const Images a{nullptr, {{1, 2, 3}}, DType::float16, true, {Objects{}}};
    const Images b{.data = nullptr,
                   .shapes = {{1, 2, 3}},
                   .dtype = DType::float16,
                   .channels_last = true,
                   .objects = {Objects{}}};
    CHECK(a.data == b.data && a.shapes == b.shapes && a.dtype == b.dtype &&
          a.channels_last == b.channels_last);
  }
  {
    const Batch a{{Images{}}, {1}, {2}, {3}, 4};
    const Batch b{.views = {Images{}}, .labels = {1}, .ids = {2}, .seeds = {3}, .padding = 4};
    CHECK(a.labels == b.labels && a.ids == b.ids && a.seeds == b.seeds && a.padding == b.padding);
  }
  {
    const LoaderOptions a{2,
                          {ToTensor{}},
                          {Transform{}},
                          std::vector<std::size_t>{3},
                          Shuffle::off,
                          4,
                          true,
                          false,
                          5,
                          6,
                          true,
                          false,
                          true,
                          Allocator{},
                          7,
                          8,
                          9,
                          10};
    const LoaderOptions b{.batch_size = 2,
                          .transform = {ToTensor{}},
                          .views = {Transform{}},
                          .subset = std::vector<std::size_t>{3},
                          .shuffle = Shuffle::off,
                          .seed = 4,
                          .drop_last = true,
                          .pad = false,
                          .rank = 5,
                          .world_size = 6,
                          .channels_last = true,
                          .ragged = false,
                          .dct_scaling = true,
                          .allocator = Allocator{},
                          .window_bytes = 7,
                          .prefetch_batches = 8,
                          .threads = 9,
                          .max_bad_samples = 10};
    CHECK(a.batch_size == b.batch_size && a.subset == b.subset && a.shuffle == b.shuffle &&
          a.seed == b.seed && a.drop_last == b.drop_last && a.pad == b.pad && a.rank == b.rank &&
          a.world_size == b.world_size && a.channels_last == b.channels_last && a.ragged == b.ragged &&
          a.dct_scaling == b.dct_scaling && a.window_bytes == b.window_bytes &&
          a.prefetch_batches == b.prefetch_batches && a.threads == b.threads &&
          a.max_bad_samples == b.max_bad_samples);
  }
  {
    const LoaderStats a{1, 2, 3, 4, 5, 6, 7};
    const LoaderStats b{.images = 1,
                        .bytes_read = 2,
                        .reads = 3,
                        .bad_samples = 4,
                        .storage_seconds = 5,
                        .decode_seconds = 6,
                        .consumer_seconds = 7};
    CHECK(a.images == b.images && a.bytes_read == b.bytes_read && a.reads == b.reads &&
          a.bad_samples == b.bad_samples && a.storage_seconds == b.storage_seconds &&
          a.decode_seconds == b.decode_seconds && a.consumer_seconds == b.consumer_seconds);
  }
  {
    const Task a{1, 2};
    const Task b{.index = 1, .count = 2};
    CHECK(a.index == b.index && a.count == b.count);
  }
  {
    const PackOptions a{"a", 1, "b", "c", 2, "d", 3, 4, true, false, true, 5, Task{}, ProgressHandler{}};
    const PackOptions b{.format = "a",
                        .shard_bytes = 1,
                        .layout = "b",
                        .classes = "c",
                        .resize = 2,
                        .encode = "d",
                        .quality = 3,
                        .seed = 4,
                        .strict = true,
                        .check = false,
                        .overwrite = true,
                        .threads = 5,
                        .task = Task{},
                        .progress = ProgressHandler{}};
    CHECK(a.format == b.format && a.shard_bytes == b.shard_bytes && a.layout == b.layout &&
          a.classes == b.classes && a.resize == b.resize && a.encode == b.encode && a.quality == b.quality &&
          a.seed == b.seed && a.strict == b.strict && a.check == b.check && a.overwrite == b.overwrite &&
          a.threads == b.threads);
  }
  {
    const PackResult a{Info{}, {{"a", "b"}}, 1, 2, 3};
    const PackResult b{
        .info = Info{}, .problems = {{"a", "b"}}, .hidden_files = 1, .unstored_files = 2, .kept_shards = 3};
    CHECK(a.problems == b.problems && a.hidden_files == b.hidden_files &&
          a.unstored_files == b.unstored_files && a.kept_shards == b.kept_shards);
  }
  {
    const Report a{1, 2, {{"a", "b"}}};
    const Report b{.files = 1, .bytes = 2, .problems = {{"a", "b"}}};
    CHECK(a.files == b.files && a.bytes == b.bytes && a.problems == b.problems);
  }
  {
    const IndexOptions a{"a", "b", ProgressHandler{}};
    const IndexOptions b{.layout = "a", .classes = "b", .progress = ProgressHandler{}};
    CHECK(a.layout == b.layout && a.classes == b.classes);
  }
  {
    const PreviewOptions a{1, 2};
    const PreviewOptions b{.count = 1, .seed = 2};
    CHECK(a.count == b.count && a.seed == b.seed);
  }
  {
    const Progress a{"a", 1, 2, 3, 4};
    const Progress b{.stage = "a", .files = 1, .total_files = 2, .bytes = 3, .total_bytes = 4};
    CHECK(a.stage == b.stage && a.files == b.files && a.total_files == b.total_files && a.bytes == b.bytes &&
          a.total_bytes == b.total_bytes);
  }
  {
    const Rank a{1, 2, "a"};
    const Rank b{.rank = 1, .world_size = 2, .source = "a"};
    CHECK(a.rank == b.rank && a.world_size == b.world_size && a.source == b.source);
  }
  {
    const Resize a{1, 2, Interpolation::bicubic, 3};
    const Resize b{.size = 1, .width = 2, .interpolation = Interpolation::bicubic, .max_size = 3};
    CHECK(a.size == b.size && a.width == b.width && a.interpolation == b.interpolation &&
          a.max_size == b.max_size);
  }
  {
    const CenterCrop a{1, 2};
    const CenterCrop b{.height = 1, .width = 2};
    CHECK(a.height == b.height && a.width == b.width);
  }
  {
    const RandomCrop a{1, 2, {3, 4, 5, 6}, true, {7, 8, 9}, PaddingMode::edge};
    const RandomCrop b{.height = 1,
                       .width = 2,
                       .padding = {3, 4, 5, 6},
                       .pad_if_needed = true,
                       .fill = {7, 8, 9},
                       .padding_mode = PaddingMode::edge};
    CHECK(a.height == b.height && a.width == b.width && a.padding == b.padding &&
          a.pad_if_needed == b.pad_if_needed && a.fill == b.fill && a.padding_mode == b.padding_mode);
  }
  {
    const RandomResizedCrop a{1, 2, {0.3, 0.4}, {0.5, 0.6}, Interpolation::bicubic};
    const RandomResizedCrop b{.height = 1,
                              .width = 2,
                              .scale = {0.3, 0.4},
                              .ratio = {0.5, 0.6},
                              .interpolation = Interpolation::bicubic};
    CHECK(a.height == b.height && a.width == b.width && a.scale == b.scale && a.ratio == b.ratio &&
          a.interpolation == b.interpolation);
  }
  {
    const Letterbox a{1, 2, {3, 4, 5}, false, Interpolation::bicubic};
    const Letterbox b{.height = 1,
                      .width = 2,
                      .fill = {3, 4, 5},
                      .scale_up = false,
                      .interpolation = Interpolation::bicubic};
    CHECK(a.height == b.height && a.width == b.width && a.fill == b.fill && a.scale_up == b.scale_up &&
          a.interpolation == b.interpolation);
  }
  {
    const RandomHorizontalFlip a{0.1};
    const RandomHorizontalFlip b{.p = 0.1};
    CHECK(a.p == b.p);
  }
  {
    const RandomVerticalFlip a{0.1};
    const RandomVerticalFlip b{.p = 0.1};
    CHECK(a.p == b.p);
  }
  {
    const Grayscale a{3};
    const Grayscale b{.num_output_channels = 3};
    CHECK(a.num_output_channels == b.num_output_channels);
  }
  {
    const ToDtype a{DType::float16, true};
    const ToDtype b{.dtype = DType::float16, .scale = true};
    CHECK(a.dtype == b.dtype && a.scale == b.scale);
  }
  {
    const Normalize a{{1}, {2}};
    const Normalize b{.mean = {1}, .std = {2}};
    CHECK(a.mean == b.mean && a.std == b.std);
  }
}

void defaults() {
  const LoaderOptions load;
  CHECK(load.batch_size == 1 && load.shuffle == Shuffle::automatic && load.seed == 0 && !load.drop_last &&
        load.pad);
  CHECK(!load.channels_last && !load.ragged && !load.dct_scaling && load.window_bytes == 512 << 20 &&
        load.max_bad_samples == 0);
  const PackOptions store;
  CHECK(store.layout == "auto" && store.encode == "keep" && store.quality == 90 && store.check &&
        !store.strict && !store.overwrite);
  CHECK(RandomResizedCrop{}.scale == std::array{0.08, 1.0} &&
        RandomResizedCrop{}.ratio == std::array{0.75, 4.0 / 3});
  CHECK(Letterbox{}.fill == std::array{114, 114, 114} && Letterbox{}.scale_up &&
        Resize{}.interpolation == Interpolation::bilinear);
  CHECK(RandomHorizontalFlip{}.p == 0.5 && RandomVerticalFlip{}.p == 0.5 &&
        Grayscale{}.num_output_channels == 1);
  CHECK(ToDtype{}.dtype == DType::float32 && !ToDtype{}.scale && Task{}.count == 1 &&
        PreviewOptions{}.count == 24);
}

float first_float(const Sample& sample) {
  float value = 0;
  std::memcpy(&value, sample.data.data(), sizeof value);
  return value;
}

void steps() {
  const Transform all{Resize{},
                      CenterCrop{},
                      RandomCrop{},
                      RandomResizedCrop{},
                      Letterbox{},
                      RandomHorizontalFlip{},
                      RandomVerticalFlip{},
                      Grayscale{},
                      ToTensor{},
                      ToDtype{},
                      Normalize{}};
  for (std::size_t i = 0; i < all.size(); ++i) CHECK(all[i].index() == i);
  CHECK(std::holds_alternative<Letterbox>(all[4]) && std::get<5>(all[5]).p == 0.5);
  CHECK(std::visit([](const auto& step) { return sizeof step; }, all[1]) == sizeof(CenterCrop));

  const Image picture{{2, 3, 1}, {51, 2, 3, 4, 5, 6}};
  const auto after = [&](const Step& step) { return transformed(picture, {step}, 0); };
  CHECK(after(Resize{4}).shape == Shape{4, 6, 1} && after(Resize{5, 7}).shape == Shape{5, 7, 1});
  CHECK(after(CenterCrop{2, 1}).data == Bytes{2, 5});
  CHECK(after(RandomCrop{2, 4, {1, 0, 0, 0}, false, {9, 9, 9}}).data == Bytes{9, 51, 2, 3, 9, 4, 5, 6});
  CHECK(after(RandomResizedCrop{5}).shape == Shape{5, 5, 1});
  CHECK(after(Letterbox{4, 3}).data == Bytes{114, 114, 114, 51, 2, 3, 4, 5, 6, 114, 114, 114});
  CHECK(after(RandomVerticalFlip{1}).data == Bytes{4, 5, 6, 51, 2, 3});
  CHECK(after(Grayscale{3}).shape.channels == 3 && after(ToDtype{DType::bfloat16}).dtype == DType::bfloat16);
  CHECK(first_float(after(ToTensor{})) == 0.2F && first_float(after(Normalize{{0}, {0.5}})) == 0.4F);

  const Objects objects{{7}, {{0, 0, 1, 2}}, {}, {{{1, 1, 2}, {2, 1, 1}}}};
  const Sample mirrored = transformed(picture, {RandomHorizontalFlip{1}}, 0, objects, {1, 0});
  CHECK(mirrored.data == Bytes{3, 2, 51, 6, 5, 4} &&
        mirrored.objects.boxes[0] == std::array<float, 4>{2, 0, 3, 2});
  CHECK(mirrored.objects.keypoints[0][0][2] == 1);
}

void datasets(const Path& packs) {
  const Dataset data(packs / "zip");
  CHECK(data.size() == 6 && data.split() == "train" && data.mode() == Mode::rgb &&
        data.identity() == 0xd2cc605f6a595a73);
  CHECK(data.schema().classes[0] == "cat" && data.name(0).starts_with("train/cat/") && data.label(5) == 1);
  CHECK(data.image(0).shape == data.shape(0) && data.sample(0, {}, 0).data == data.image(0).pixels);
  CHECK(data.read(0) == Dataset(packs / "hdf5").read(0));
  const Dataset grey(packs / "squashfs", {"val", Mode::grey, 10});
  CHECK(grey.size() == 2 && grey.shape(0).channels == 1 && grey.label(0) >= 10);
  const Dataset yolo(packs / "yolo.sqfs");
  CHECK(yolo.objects(0).boxes[0] == std::array<float, 4>{4, 4, 12, 12} && yolo.label_rows(0)[0][0] == 1);

  const std::vector<std::size_t> lengths{4, 2};
  CHECK(random_split(lengths) == random_split(lengths, 0) && random_split(lengths, 1)[1].size() == 2);
  CHECK(throws<UsageError>([&] { (void)data.read(6); }));
  CHECK(throws<IoError>([] { throw IoError("a"); }) && throws<DataError>([] { throw DataError("a"); }));
  CHECK(std::string(Error("a").what()) == "a" && Problem{"a", "b"} < Problem{"b", "a"});
}

Ids pass(Loader& loader) {
  Ids ids;
  for (Batch& batch : loader) ids.insert(ids.end(), batch.ids.begin(), batch.ids.end());
  return ids;
}

void loaders(const Path& packs) {
  const Dataset data(packs / "zip");
  int allocations = 0;
  const LoaderOptions options{.batch_size = 2,
                              .transform = {CenterCrop{4}},
                              .shuffle = Shuffle::off,
                              .channels_last = true,
                              .allocator = [&](std::size_t bytes) {
                                ++allocations;
                                return std::shared_ptr<std::uint8_t>(
                                    static_cast<std::uint8_t*>(std::malloc(bytes)), std::free);
                              }};
  Loader loader(data, options);
  CHECK(loader.size() == 3 && pass(loader) == Ids{0, 1, 2, 3, 4, 5} && allocations > 0);
  const LoaderStats stats = loader.stats();
  CHECK(stats.images == 6 && stats.seconds() > 0 && stats.images_per_second() > 0 &&
        stats.megabytes_per_second() > 0);

  loader.set_epoch(4);
  loader.start();
  while (!loader.wait(std::chrono::milliseconds(100))) continue;
  const std::optional<Batch> batch = loader.next();
  CHECK(loader.epoch() == 4 && batch->size() == 2 && batch->labels == Ids{0, 0} && batch->seeds.size() == 2);
  CHECK(std::memcmp(batch->images().data.get(), data.sample(0, options.transform, 0).data.data(), 48) == 0);
  loader.stop();

  Loader resumed(data, options);
  resumed.load_state_dict(loader.state_dict());
  Loader moved(std::move(resumed));
  CHECK(pass(moved) == Ids{2, 3, 4, 5});

  moved = Loader(data, {.views = {{CenterCrop{2}}, {Resize{3, 3}, ToTensor{}}},
                        .subset = {{5, 5, 1}},
                        .rank = 1,
                        .world_size = 2});
  Loader::Iterator at = moved.begin();
  CHECK((*at).views[1].dtype == DType::float32 && (*at).views[0].shapes[0] == Shape{2, 2, 3});
  CHECK((*++at).padding == 1);
  CHECK(++at == Loader::end());
  CHECK(find_rank().world_size == 1 && default_threads() >= 1);
}

void packing(const Path& packs, const Path& work) {
  const Info before = info(packs / "zip");
  CHECK(before.format == "zip" && before.splits[0].samples == 6 && to_json(before).starts_with('{'));
  CHECK(to_text(before).find("train") != std::string::npos && std::strlen(version()) >= 5);
  const Report unpacked = unpack(packs / "zip", work / "tree");
  CHECK(unpacked.problems.empty() && unpacked.files == verify(packs / "zip", ProgressBar()).files);

  int calls = 0;
  const ProgressHandler count = [&](const Progress& progress) { calls += progress.stage.empty() ? 0 : 1; };
  const PackResult result = pack(work / "tree", work / "new",
                                 {.format = "hdf5", .shard_bytes = parse_size("1M"), .progress = count});
  CHECK(result.info->format == "hdf5" && result.info->schema == before.schema && calls > 0 &&
        !to_text(result).empty());
  CHECK(pack(work / "tree", work / "new.sqfs").info->format == "squashfs" && parse_size("1.5K") == 1536);
  CHECK(unpack(work / "new", work / "again", count).bytes == unpacked.bytes);
  std::filesystem::remove(work / "new/manifest.json");
  CHECK(make_index(work / "new") == make_index(work / "new", {.progress = count}) &&
        verify(work / "new").problems.empty());

  preview(Dataset(work / "new"), work / "sheet.png");
  preview(Dataset(work / "new"), work / "sheet.jpg", {2, 1});
  CHECK(std::filesystem::file_size(work / "sheet.png") > 0 &&
        std::filesystem::file_size(work / "sheet.jpg") > 0);
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  set_log_handler(LogHandler([](LogLevel, std::string_view) {}));
  initialisers();
  defaults();
  steps();
  datasets(argv[1]);
  loaders(argv[1]);
  packing(argv[1], argv[2]);
  set_log_handler({});
  CHECK(printable("a\x1b") == "a\\x1b");
  std::puts("all is well");
}
