// The loader and its memory. The Python package makes sure that one thread at a time calls it.

#include "lumi_pack/loader.hpp"

#include <sys/mman.h>

#include <string>

#include "bindings.hpp"
#include "io/bytes/checksum.hpp"
#include "load/decoder.hpp"

namespace lumi_pack::python {
namespace {

// The deleter of a Python object's memory. `to_view` finds the object again through it.
struct Lease {
  PyObject* owner;

  void operator()(const void* /*data*/) const {
    const WithGil gil;
    Py_DECREF(owner);
  }
};

// `allocate(bytes)` gives an object with `data_ptr()`, as a tensor has.
Allocator to_allocator(py::handle allocate) {
  return [allocate](std::size_t bytes) {
    const WithGil gil;
    py::object owner = allocate(bytes);
    auto* data = static_cast<std::uint8_t*>(PyLong_AsVoidPtr(owner.attr("data_ptr")().ptr()));
    return std::shared_ptr<std::uint8_t>(data, Lease{owner.release().ptr()});
  };
}

template <class Value>
using FlatArray = py::array_t<Value, py::array::c_style | py::array::forcecast>;

// Nothing for None. `Stored` has the size of `Value`.
template <class Value, class Stored = Value>
std::optional<Lent<Value>> lent(py::handle given) {
  if (given.is_none()) return std::nullopt;
  auto array = given.cast<FlatArray<Stored>>();
  const std::span values(reinterpret_cast<const Value*>(array.data()), array.size());
  return Lent<Value>{values, {values.data(), Lease{array.release().ptr()}}};
}

std::uint64_t checksum_of(const FlatArray<std::int64_t>& array) {
  return io::checksum({reinterpret_cast<const std::uint8_t*>(array.data()), std::size_t(array.nbytes())});
}

struct BoundLoader {
  py::object allocate;  // Outlives the passes, which only borrow it.
  Loader loader;
};

// Reads `given[key]` into a field of any type.
auto reader_of(const py::dict& given) {
  return [&given]<class Field>(const char* key, Field& field) { field = given[key].cast<Field>(); };
}

// The options that decide a picture's pixels.
template <class Options>
Options decoding_options(const py::dict& given) {
  Options options{.transform = unbox(given["transform"].cast<std::vector<BoxedStep>>()),
                  .seed = given["seed"].cast<std::uint64_t>(),
                  .channels_last = given["channels_last"].cast<bool>()};
  for (const py::handle view : given["views"])
    options.views.push_back(unbox(view.cast<std::vector<BoxedStep>>()));
  return options;
}

// The rank and the transform come with each pass.
BoundLoader make_loader(const Dataset& data, const py::dict& given) {
  LoaderOptions options{.world_size = 1};
  const auto read = reader_of(given);
  read("batch_size", options.batch_size);
  read("shuffle", options.shuffle);
  read("drop_last", options.drop_last);
  read("pad", options.pad);
  read("dct_scaling", options.dct_scaling);
  read("window_bytes", options.window_bytes);
  read("max_bad_samples", options.max_bad_samples);
  read("retry_seconds", options.retry_seconds);
  read("balanced", options.balanced);
  read("samples_per_epoch", options.samples_per_epoch);
  read("repeats", options.repeats);
  read("listed", options.listed);
  read("pad_to", options.pad_to);
  for (const auto& [height, width] : given["buckets"].cast<std::vector<std::array<int, 2>>>())
    options.buckets.push_back({height, width});
  options.lent_subset = lent<std::size_t, std::int64_t>(given["subset"]);
  options.lent_weights = lent<double>(given["weights"]);
  return {py::none(), without_gil([&] { return Loader(data, std::move(options)); })};
}

void set_options(BoundLoader& bound, const py::dict& given, const py::object& allocate) {
  auto options = decoding_options<PassOptions>(given);
  const auto read = reader_of(given);
  read("rank", options.rank.rank);
  read("world_size", options.rank.world_size);
  read("ragged", options.ragged);
  read("undecoded", options.undecoded);
  read("prefetch_batches", options.prefetch_batches);
  read("threads", options.threads);
  if (!allocate.is_none()) options.allocator = to_allocator(allocate);
  without_gil([&] { bound.loader.set_options(std::move(options)); });
  bound.allocate = allocate;
}

// Few users look at a batch's names, and making them would take longer than all the rest.
struct BatchNames {
  std::vector<std::string> names;

  [[nodiscard]] py::list list() const {
    py::list all;
    for (const std::string& name : names) all.append(file_name(name));
    return all;
  }
};

// An array over a vector of items that are each a few numbers.
template <class Number, class Item>
py::array rows_of(std::vector<Item> items, std::vector<py::ssize_t> shape) {
  shape.insert(shape.begin(), std::ssize(items));
  const auto* numbers = reinterpret_cast<const Number*>(items.data());
  const std::size_t count = std::span(items).size_bytes() / sizeof(Number);
  return array_over(std::move(items), numbers, count).reshape(shape);
}

py::array rows_of(std::vector<Shape> shapes) { return rows_of<int>(std::move(shapes), {3}); }

py::tuple to_view(Images& images) {
  std::size_t bytes = 0;
  for (const Shape& shape : images.shapes) bytes += shape.elements();
  bytes *= element_bytes(images.dtype);
  const Lease* lease = std::get_deleter<Lease>(images.data);
  py::object memory = lease != nullptr ? py::reinterpret_borrow<py::object>(lease->owner)
                                       : py::object(array_over(images.data, images.data.get(), bytes));
  return py::make_tuple(memory, rows_of(std::move(images.shapes)), dtype_name(images.dtype));
}

py::list to_views(Batch& batch) {
  py::list views;
  for (Images& images : batch.views) views.append(to_view(images));
  return views;
}

// The sizes and the geometry of each of the views.
py::list to_places(Batch& batch) {
  py::list places;
  for (Images& images : batch.views) {
    places.append(py::make_tuple(rows_of(std::move(images.sizes)),
                                 rows_of<double>(std::move(images.geometry), {3, 3})));
  }
  return places;
}

py::object take_batch(BoundLoader& bound) {
  std::optional<Batch> batch = without_gil([&] { return bound.loader.take(); });
  if (!batch) return py::none();
  return py::make_tuple(to_views(*batch), to_array(std::move(batch->ids)), to_array(std::move(batch->seeds)),
                        batch->padding, batch->position, values_of(std::move(batch->fields)),
                        BatchNames{std::move(batch->names)}, rows_of(std::move(batch->original_sizes)),
                        to_places(*batch));
}

py::tuple decode_views(const detail::Decoder& decoder,
                       const py::array_t<std::uint8_t, py::array::c_style>& bytes) {
  const std::span<const std::uint8_t> undecoded(bytes.data(), bytes.size());
  Batch batch = without_gil([&] { return decoder.decode(undecoded); });
  return py::make_tuple(to_views(batch), values_of(std::move(batch.fields)), to_places(batch));
}

py::dict totals(const BoundLoader& bound) {
  using namespace py::literals;
  const LoaderStats stats = bound.loader.stats();
  return py::dict("images"_a = stats.images, "bytes_read"_a = stats.bytes_read, "reads"_a = stats.reads,
                  "bad_samples"_a = stats.bad_samples, "storage_seconds"_a = stats.storage_seconds,
                  "decode_seconds"_a = stats.decode_seconds, "consumer_seconds"_a = stats.consumer_seconds);
}

// Python's own mmap keeps a descriptor open, so `list(loader)` would run out of them.
py::array map_file(int descriptor, std::size_t bytes, bool populate) {
  if (bytes == 0) return py::array_t<std::uint8_t>(0);
  const int flags = MAP_SHARED | (populate ? MAP_POPULATE : 0);
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (address == MAP_FAILED) {
    PyErr_SetFromErrno(PyExc_OSError);
    throw py::error_already_set();
  }
  std::shared_ptr<void> mapping(address, [bytes](void* start) { munmap(start, bytes); });
  return array_over(std::move(mapping), static_cast<const std::uint8_t*>(address), bytes);
}

}  // namespace

void bind_loader(py::module_& module) {
  py::enum_<Shuffle>(module, "Shuffle")
      .value("automatic", Shuffle::automatic)
      .value("on", Shuffle::on)
      .value("off", Shuffle::off)
      .value("stored", Shuffle::stored)
      .value("local", Shuffle::local);

  const py::class_<PassPosition> position(module, "PassPosition");
  py::class_<BatchNames>(module, "BatchNames")
      .def("__iter__", [](const BatchNames& names) { return py::iter(names.list()); })
      .def("__reduce__", [](const BatchNames& names) {
        const py::list all = names.list();
        return py::make_tuple(py::type::of(all), py::make_tuple(all));
      });

  // Whatever may join threads or plan an epoch lets other Python threads run.
  const py::call_guard<WithoutGil> slow;
  py::class_<BoundLoader>(module, "Loader")
      .def(py::init(&make_loader))
      .def("set_options", &set_options)
      .def("size",
           [](BoundLoader& bound, int rank, int world_size) { return bound.loader.size({rank, world_size}); })
      .def("list_batches",
           [](BoundLoader& bound, py::handle ids, py::handle repeats, py::handle ends, std::size_t padding) {
             bound.loader.list_batches({*from_array<std::size_t>(ids), *from_array<std::uint32_t>(repeats),
                                        *from_array<std::size_t>(ends), padding});
           })
      .def("batches_left", [](BoundLoader& bound) { return bound.loader.batches_left(); })
      .def("epoch", [](BoundLoader& bound) { return bound.loader.epoch(); })
      .def("stats", &totals)
      .def("state_dict", [](BoundLoader& bound) { return bound.loader.state_dict(); })
      .def(
          "load_state_dict",
          [](BoundLoader& bound, const std::string& state) { bound.loader.load_state_dict(state); }, slow)
      .def(
          "set_epoch", [](BoundLoader& bound, std::uint64_t epoch) { bound.loader.set_epoch(epoch); }, slow)
      .def(
          "start_after", [](BoundLoader& bound, std::size_t batches) { bound.loader.start_after(batches); },
          slow)
      .def(
          "stop", [](BoundLoader& bound) { bound.loader.stop(); }, slow)
      .def(
          "wait",
          [](BoundLoader& bound, int milliseconds) {
            return bound.loader.wait(std::chrono::milliseconds(milliseconds));
          },
          slow)
      .def("take", &take_batch)
      .def("confirm",
           [](BoundLoader& bound, const PassPosition& position) { bound.loader.confirm(position); })
      .def("confirm_end", [](BoundLoader& bound) { bound.loader.confirm_end(); });
  py::class_<detail::Decoder>(module, "Decoder")
      .def(py::init([](const Dataset& data, const py::dict& given) {
        auto options = decoding_options<LoaderOptions>(given);
        options.dct_scaling = given["dct_scaling"].cast<bool>();
        return detail::Decoder(data, std::move(options));
      }))
      .def("has_fixed_size", &detail::Decoder::has_fixed_size)
      .def("decode", &decode_views);
  module.def("checksum", &checksum_of);
  module.def("map_file", &map_file);
}

}  // namespace lumi_pack::python
