// The loader and its memory. The Python package makes sure that one thread at a time calls it.

#include "lumi_pack/loader.hpp"

#include <sys/mman.h>

#include <string>

#include "bindings.hpp"

namespace lumi_pack::python {
namespace {

// The deleter of memory from a Python allocator. `to_view` finds the object again through it.
struct Lease {
  PyObject* owner;

  void operator()(std::uint8_t* /*data*/) const {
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

struct BoundLoader {
  py::object allocate;  // Outlives the loader, which only borrows it.
  Schema schema;
  Loader loader;
};

BoundLoader make_loader(const Dataset& data, const py::dict& given, const py::object& allocate) {
  LoaderOptions options{.batch_size = given["batch_size"].cast<std::size_t>(),
                        .transform = unbox(given["transform"].cast<std::vector<BoxedStep>>()),
                        .shuffle = given["shuffle"].cast<Shuffle>(),
                        .seed = given["seed"].cast<std::uint64_t>(),
                        .drop_last = given["drop_last"].cast<bool>(),
                        .pad = given["pad"].cast<bool>(),
                        .rank = given["rank"].cast<int>(),
                        .world_size = given["world_size"].cast<int>(),
                        .channels_last = given["channels_last"].cast<bool>(),
                        .ragged = given["ragged"].cast<bool>(),
                        .dct_scaling = given["dct_scaling"].cast<bool>(),
                        .allocator = allocate.is_none() ? nullptr : to_allocator(allocate),
                        .window_bytes = given["window_bytes"].cast<std::uint64_t>(),
                        .prefetch_batches = given["prefetch_batches"].cast<std::size_t>(),
                        .threads = given["threads"].cast<int>(),
                        .max_bad_samples = given["max_bad_samples"].cast<std::size_t>()};
  for (const py::handle view : given["views"])
    options.views.push_back(unbox(view.cast<std::vector<BoxedStep>>()));
  if (!given["subset"].is_none()) {
    const auto ids = given["subset"].cast<py::array_t<std::int64_t, py::array::c_style>>();
    options.subset.emplace(ids.data(), ids.data() + ids.size());
  }
  return {allocate, data.schema(), without_gil([&] { return Loader(data, std::move(options)); })};
}

py::tuple to_view(const Images& images, const Schema& schema) {
  std::vector<int> shapes;
  std::size_t bytes = 0;
  for (const Shape& shape : images.shapes) {
    shapes.insert(shapes.end(), {shape.height, shape.width, shape.channels});
    bytes += shape.elements() * element_bytes(images.dtype);
  }
  const Lease* lease = std::get_deleter<Lease>(images.data);
  py::object memory = lease != nullptr ? py::reinterpret_borrow<py::object>(lease->owner)
                                       : py::object(array_over(images.data, images.data.get(), bytes));
  py::list objects;
  for (const Objects& picture : images.objects) objects.append(to_dict(picture, schema));
  return py::make_tuple(memory, py::array_t<int>({images.shapes.size(), std::size_t{3}}, shapes.data()),
                        dtype_name(images.dtype), objects);
}

py::object take_batch(BoundLoader& bound) {
  std::optional<Batch> batch = without_gil([&] { return bound.loader.take(); });
  if (!batch) return py::none();
  py::list views;
  for (const Images& images : batch->views) views.append(to_view(images, bound.schema));
  return py::make_tuple(views, to_array(std::move(batch->labels)), to_array(std::move(batch->ids)),
                        to_array(std::move(batch->seeds)), batch->padding, batch->position);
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
      .value("stored", Shuffle::stored);

  const py::class_<PassPosition> position(module, "PassPosition");

  // Whatever may join threads or plan an epoch lets other Python threads run.
  const py::call_guard<WithoutGil> slow;
  py::class_<BoundLoader>(module, "Loader")
      .def(py::init(&make_loader))
      .def("size", [](BoundLoader& bound) { return bound.loader.size(); })
      .def("epoch", [](BoundLoader& bound) { return bound.loader.epoch(); })
      .def("stats", &totals)
      .def("state_dict", [](BoundLoader& bound) { return bound.loader.state_dict(); })
      .def(
          "load_state_dict",
          [](BoundLoader& bound, const std::string& state) { bound.loader.load_state_dict(state); }, slow)
      .def(
          "set_epoch", [](BoundLoader& bound, std::uint64_t epoch) { bound.loader.set_epoch(epoch); }, slow)
      .def(
          "start", [](BoundLoader& bound) { bound.loader.start(); }, slow)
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
  module.def("map_file", &map_file);
}

}  // namespace lumi_pack::python
