// Checks TorchLoader against the plain Loader: `adapter CHECK PACK`. test_native.py runs it.

#include <ATen/record_function.h>

#include <cstring>
#include <lumi_pack/torch.hpp>
#include <map>

namespace {

using namespace lumi_pack;

// Gives the "meta" device, whose tensors have no values, streams and events that note how they are used.
struct NotingBackend : c10::impl::DeviceGuardImplInterface {
  static inline std::string calls;
  static inline c10::StreamId current = 0;
  static inline const c10::Device device{c10::kMeta, 0};

  static c10::Stream stream(c10::StreamId id) { return c10::Stream(c10::Stream::UNSAFE, device, id); }
  static void note(const char* call, const c10::Stream& on) { calls += call + std::to_string(on.id()) + ' '; }

  c10::DeviceType type() const override { return c10::kMeta; }
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }
  c10::Device getDevice() const override { return device; }
  c10::Device exchangeDevice(c10::Device) const override { return device; }
  void setDevice(c10::Device) const override {}
  void uncheckedSetDevice(c10::Device) const noexcept override {}
  c10::Stream getStream(c10::Device) const override { return stream(current); }
  c10::Stream getStreamFromGlobalPool(c10::Device, bool) const override { return stream(1); }
  c10::Stream exchangeStream(c10::Stream to) const override {
    note("use", to);
    return stream(std::exchange(current, to.id()));
  }
  void record(void** event, const c10::Stream& on, c10::DeviceIndex, c10::EventFlag) const override {
    *event = &calls;  // torch waits only for an event that has a handle.
    note("mark", on);
  }
  void block(void*, const c10::Stream& on) const override { note("wait", on); }
  void recordDataPtrOnStream(const c10::DataPtr&, const c10::Stream& on) const override { note("keep", on); }
};

// Counts what torch is asked to do with the "meta" device while it lives.
struct Calls {
  static inline int copies = 0;  // From the host.
  static inline int divisions = 0;
  static inline int divisions_by_host_numbers = 0;

  static std::unique_ptr<at::ObserverContext> note(const at::RecordFunction& call) {
    const std::string_view name = call.name();
    const auto is_meta = [&](int i) {
      return call.inputs()[i].isTensor() && call.inputs()[i].toTensor().is_meta();
    };
    if (name == "aten::copy_" && is_meta(0) && !is_meta(1)) ++copies;
    if ((name == "aten::div_" || name == "aten::div") && is_meta(0)) {
      ++(is_meta(1) ? divisions : divisions_by_host_numbers);
    }
    return nullptr;
  }

  at::CallbackHandle handle = at::addThreadLocalCallback(at::RecordFunctionCallback(note).needsInputs(true));
  ~Calls() { at::removeCallback(handle); }
};

const Normalize normalize{{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};

std::vector<Transform> endings() {
  return {{},
          {ToTensor{}, RandomHorizontalFlip{}, normalize},
          {ToDtype{DType::float16, true}, normalize},
          {normalize, ToDtype{DType::bfloat16}},
          {ToTensor{}, ToDtype{DType::uint8, true}},
          {Normalize{{0.5}, {0.25}}, CenterCrop{12}}};
}

bool holds(const at::Tensor& tensor, const void* bytes) {
  return tensor.numel() == 0 || std::memcmp(tensor.contiguous().data_ptr(), bytes, tensor.nbytes()) == 0;
}

void require_pictures(const TorchImages& got, const Images& wanted) {
  const std::uint8_t* bytes = wanted.data.get();
  for (std::size_t i = 0; i < wanted.shapes.size(); ++i) {
    const at::Tensor picture = got.data.defined() ? got.data[i] : got.ragged.at(i);
    const auto [height, width, channels] = wanted.shapes[i];
    TORCH_CHECK(picture.sizes() == at::IntArrayRef({channels, height, width}));
    TORCH_CHECK(picture.itemsize() == element_bytes(wanted.dtype));
    TORCH_CHECK(picture.is_meta() ||
                holds(wanted.channels_last ? picture.permute({1, 2, 0}) : picture, bytes));
    bytes += picture.nbytes();
  }
}

void bytes(const Dataset& data) {
  for (const int variant : {0, 1, 2, 3, 4, 5, 6, 7}) {
    LoaderOptions options{.batch_size = 8, .views = endings(), .rank = 1, .world_size = 2};
    options.channels_last = variant & 1;
    options.ragged = variant & 2;
    if (!options.ragged) options.transform = {RandomResizedCrop{16, 18}};
    std::vector<TorchBatch> kept;
    for (TorchBatch& batch : TorchLoader(data, options, {variant & 4 ? c10::kMeta : c10::kCPU, true})) {
      kept.push_back(batch);
    }
    Loader plain(data, options);
    TORCH_CHECK(kept.size() == plain.size() && kept.back().padding == 1);
    for (const TorchBatch& got : kept) {
      const Batch wanted = *plain.next();
      TORCH_CHECK(holds(got.ids, wanted.ids.data()) && got.labels.is_meta() == (variant >= 4));
      TORCH_CHECK(got.labels.is_meta() || holds(got.labels, wanted.labels.data()));
      for (std::size_t i = 0; i < wanted.views.size(); ++i)
        require_pictures(got.views.at(i), wanted.views[i]);
    }
  }
}

void conversions(const Dataset& data) {
  for (Transform steps : endings()) {
    steps.insert(steps.begin(), RandomResizedCrop{16});
    const Batch wanted = *Loader(data, {.batch_size = 32, .transform = steps}).next();
    const Transform taken = torch_detail::take_conversions(steps);
    const TorchBatch got = *TorchLoader(data, {.batch_size = 32, .transform = steps}).next();
    TORCH_CHECK((got.images().scalar_type() == at::kByte) !=
                std::holds_alternative<CenterCrop>(steps.back()));
    require_pictures({torch_detail::convert(got.images(), DType::uint8, taken, false)}, wanted.images());
  }
}

// Plain tensors stand in for pinned ones, which need a GPU.
void storage(const Dataset& data) {
  std::vector<at::Tensor> given;
  LoaderOptions options{.batch_size = 8, .transform = {CenterCrop{8}, normalize}};
  const Batch wanted = *Loader(data, options).next();
  options.allocator = [&](std::size_t size) {
    const at::Tensor& bytes = given.emplace_back(at::empty({static_cast<std::int64_t>(size)}, at::kByte));
    return std::shared_ptr<std::uint8_t>(bytes.data_ptr<std::uint8_t>(), torch_detail::Pinned{bytes});
  };
  const TorchBatch got = *TorchLoader(data, options).next();
  TORCH_CHECK(got.images().is_alias_of(given.front()));
  require_pictures(got.views[0], wanted.images());
}

// Of the stored samples, whose mask is 0 on the left and 2 on the right.
void masks(const Dataset& data) {
  const TorchBatch batch = *TorchLoader(data, {.transform = {RandomHorizontalFlip{1}}}).next();
  const at::Tensor& got = batch.views[0].masks;
  TORCH_CHECK(got.scalar_type() == at::kLong && got.sizes() == at::IntArrayRef({1, 48, 64}));
  TORCH_CHECK(got[0][9][31].item<int>() == 2 && got[0][9][32].item<int>() == 0);
  TORCH_CHECK(batch.names == std::vector<std::string>{"images/a.jpg"});
  const TorchBatch ragged =
      *TorchLoader(data, {.transform = {RandomHorizontalFlip{1}}, .ragged = true}).next();
  TORCH_CHECK(ragged.views[0].ragged_masks.at(0).equal(got[0]));
}

void fields(const Dataset& data) {
  const TorchBatch batch = *TorchLoader(data, {}).next();
  TORCH_CHECK(batch.fields.at(0).field.name == "txt" &&
              batch.fields[0].texts == std::vector<std::string>{"yö"});
  TORCH_CHECK(data.column("json").texts.at(0) == R"({"n": [1]})");
}

// Of the samples that test_native.py writes, with every field at the left edge 1 and at the right edge 2.
void columns(const char* path) {
  const Dataset data(path,
                     {.label_field = {{"objects", "mask", "after", "depth", "tokens", "price", "text"}}});
  const TorchBatch batch =
      *TorchLoader(data, {.batch_size = 2, .transform = {RandomHorizontalFlip{1}}}).next();
  const std::vector<TorchColumn>& got = batch.columns;
  TORCH_CHECK(got[0].objects.at(1).boxes[0][0].item<float>() == 1);
  TORCH_CHECK(got[1].data.scalar_type() == at::kLong && got[1].data.sizes() == at::IntArrayRef({2, 3, 2}));
  TORCH_CHECK(got[2].data.sizes() == at::IntArrayRef({2, 1, 3, 2}) && got[3].data.scalar_type() == at::kHalf);
  for (const int i : {1, 2, 3}) TORCH_CHECK(got[i].data.select(-1, 0).eq(2).all().item<bool>());
  TORCH_CHECK(got[4].ragged.at(1).numel() == 2 && got[4].ragged[1][1].item<std::int64_t>() == 1);
  TORCH_CHECK(got[5].data[1].item<double>() == 0.5 && !got[6].data.defined());
}

// A GPU divides by a number of the host through its reciprocal.
void division(const Dataset& data) {
  const Calls counting;
  std::ignore = TorchLoader(data, {.transform = {ToTensor{}, normalize}}, {c10::kMeta}).next();
  TORCH_CHECK(Calls::divisions == 2 && Calls::divisions_by_host_numbers == 0);
}

// One each for the pictures, their classes, the objects' floats and the objects' integers.
void copies(const Dataset& data) {
  const Calls counting;
  const TorchBatch batch =
      *TorchLoader(data, {.batch_size = data.size(), .ragged = true}, {c10::kMeta}).next();
  TORCH_CHECK(batch.views[0].objects.size() == data.size() && batch.views[0].objects.back().boxes.is_meta());
  TORCH_CHECK(Calls::copies == 4, Calls::copies);
}

void objects(const Dataset& data) {
  const LoaderOptions options{.batch_size = data.size(),
                              .transform = {Letterbox{64}, RandomHorizontalFlip{}}};
  const TorchBatch batch = *TorchLoader(data, options).next();
  const Batch plain = *Loader(data, options).next();
  for (std::size_t i = 0; i < data.size(); ++i) {
    const TorchObjects& got = batch.views[0].objects.at(i);
    const Objects& wanted = plain.images().objects[i];
    const std::int64_t count = std::ssize(wanted.labels);
    TORCH_CHECK(got.boxes.sizes() == at::IntArrayRef({count, 4}) && holds(got.boxes, wanted.boxes.data()));
    TORCH_CHECK(got.labels.numel() == count && holds(got.labels, wanted.labels.data()));
    TORCH_CHECK(data.schema().polygons != got.keypoints.defined());
    TORCH_CHECK(got.polygon_parts == wanted.polygon_parts && got.image_id == wanted.image_id);
    for (const std::string& key : data.schema().object_keys)
      TORCH_CHECK(holds(got.keys.at(key), wanted.keys.at(key).data()));
    for (std::int64_t k = 0; k < count; ++k) {
      TORCH_CHECK(data.schema().polygons ? holds(got.polygons.at(k), wanted.polygons[k].data())
                                         : holds(got.keypoints[k], wanted.keypoints[k].data()));
    }
  }
}

void position(const Dataset& data) {
  const LoaderOptions options{.batch_size = 16, .transform = {CenterCrop{8}}};
  Loader plain(data, options);
  TorchLoader ahead(data, options, {c10::kMeta});
  std::string saved = plain.state_dict();
  std::uint64_t random = 1;
  for (int step = 0; step < 2000; ++step) {
    random = random * 6364136223846793005 + 1442695040888963407;
    const auto choice = (random >> 33) % 20;
    const auto act = [&](auto& loader) {
      if (choice == 0) loader.start();
      if (choice == 1) loader.stop();
      if (choice == 2) loader.set_epoch(loader.epoch() + step % 2);
      if (choice == 3) loader.load_state_dict(saved);
      if (choice == 4) saved = loader.state_dict();
      return choice > 4 ? loader.next() : std::nullopt;
    };
    const auto wanted = act(plain);
    const auto got = act(ahead);
    TORCH_CHECK(got.has_value() == wanted.has_value() && (!got || holds(got->ids, wanted->ids.data())));
    TORCH_CHECK(ahead.state_dict() == plain.state_dict() && ahead.epoch() == plain.epoch(), "step ", step);
    TORCH_CHECK(ahead.stats().images == plain.stats().images);
  }
}

void streams(const Dataset& data) {
  TorchLoader loader(data, {.batch_size = 8, .transform = {CenterCrop{8}, normalize}}, {c10::kMeta});
  NotingBackend::current = 7;
  const std::string copy = "use1 mark1 use7 ";
  const std::string hand_over = "wait7 keep7 keep7 ";
  const std::array steps{copy + hand_over, copy + hand_over + copy, hand_over + copy};
  for (const std::string& wanted : steps) {
    NotingBackend::calls.clear();
    TORCH_CHECK(loader.next() && NotingBackend::calls == wanted, NotingBackend::calls);
  }
}

void errors(const Dataset& data) {
  const auto refused = [](const auto& call) {
    try {
      std::ignore = call();
    } catch (const UsageError&) {
      return true;
    }
    return false;
  };
  // The third batch holds pictures of two sizes.
  const LoaderOptions mixed{.batch_size = 2, .subset = {{0, 0, 0, 0, 0, 1}}, .shuffle = Shuffle::off};
  const auto batches_before_error = [&](auto loader) {
    int count = 0;
    while (count < 9 && !refused([&] { return loader.next(); })) ++count;
    TORCH_CHECK(refused([&] { return loader.next(); }));
    return count;
  };
  TORCH_CHECK(batches_before_error(TorchLoader(data, mixed, {c10::kMeta})) == 2);
  TORCH_CHECK(refused([&] { return TorchLoader(data, {.transform = {Normalize{{0}, {0}}}}, {c10::kMeta}); }));
  TORCH_CHECK(refused([&] { return TorchLoader(data, {}, {c10::kCUDA}); }) != at::hasCUDA());
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const NotingBackend backend;
  const c10::impl::DeviceGuardImplRegistrar registered(c10::kMeta, &backend);
  const std::map<std::string, void (*)(const Dataset&)> checks{
      {"bytes", bytes},     {"conversions", conversions}, {"objects", objects},  {"position", position},
      {"streams", streams}, {"errors", errors},           {"storage", storage},  {"masks", masks},
      {"fields", fields},   {"copies", copies},           {"division", division}};
  if (argv[1] == std::string("columns")) {
    columns(argv[2]);
  } else {
    checks.at(argv[1])(Dataset(argv[2]));
  }
}
