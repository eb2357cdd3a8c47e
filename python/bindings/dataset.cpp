// Random access.

#include "lumi_pack/dataset.hpp"

#include <string>

#include "bindings.hpp"
#include "dataset/advice.hpp"
#include "dataset/transformed.hpp"
#include "image/codecs/encode.hpp"
#include "lumi_pack/error.hpp"
#include "sample/kind.hpp"

namespace lumi_pack::python {
namespace {

using Steps = std::vector<BoxedStep>;

py::list to_names(const std::vector<std::string>& names) {
  py::list list;
  for (const std::string& name : names) list.append(file_name(name));
  return list;
}

py::tuple picture_tuple(Sample& sample) {
  const auto [height, width, channels] = sample.shape;
  return py::make_tuple(to_array(std::move(sample.data)), std::tuple(height, width, channels),
                        dtype_name(sample.dtype));
}

py::tuple sample_tuple(Sample sample) {
  py::list pictures;
  if (!sample.data.empty()) pictures.append(picture_tuple(sample));
  for (Sample& other : sample.others) pictures.append(picture_tuple(other));
  return py::make_tuple(pictures, values_of(std::move(sample.fields)));
}

py::bytes to_bytes(const std::vector<std::uint8_t>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

py::tuple transform_pixels(const Steps& steps, py::handle pixels, std::uint64_t seed,
                           const std::vector<std::pair<Field, py::object>>& values, bool interleaved) {
  const Image image = to_image(pixels);
  std::vector<Column> columns;
  columns.reserve(values.size());
  for (const auto& [field, value] : values) columns.push_back(to_column(field, value));
  return sample_tuple(without_gil(
      [&] { return dataset::transformed(image, std::move(columns), unbox(steps), seed, interleaved); }));
}

void bind_schema(py::module_& module) {
  py::class_<Schema>(module, "Schema")
      .def_readonly("layout", &Schema::layout)
      .def_property_readonly("classes", [](const Schema& schema) { return to_names(schema.classes); })
      .def_property_readonly("class_names", [](const Schema& schema) { return to_names(schema.class_names); })
      .def_readonly("upright", &Schema::upright)
      .def_readonly("detection", &Schema::detection)
      .def_readonly("polygons", &Schema::polygons)
      .def_readonly("keypoint_count", &Schema::keypoint_count)
      .def_readonly("keypoint_dims", &Schema::keypoint_dims)
      .def_readonly("flip_idx", &Schema::flip_idx)
      .def_readonly("object_keys", &Schema::object_keys)
      .def_readonly("category_ids", &Schema::category_ids)
      .def_readonly("masks", &Schema::masks)
      .def_property_readonly("fields", [](const Schema& schema) {
        py::dict types;
        for (const Field& field : schema.fields) types[file_name(field.name)] = sample::type_text(field);
        return types;
      });
}

using SourceWords =
    std::tuple<std::vector<std::string>, std::vector<std::string>, std::string, std::string, bool>;

Dataset open(const std::filesystem::path& path, const std::string& split, std::optional<bool> grey,
             int label_offset, double retry_seconds, std::optional<std::vector<std::string>> label_field,
             const std::string& layout, const std::filesystem::path& cache_dir,
             std::optional<std::uint64_t> cache_bytes, std::optional<std::uint64_t> identity,
             std::optional<std::vector<std::string>> image_field, const SourceWords& description,
             std::vector<std::vector<int>> bands, std::optional<bool> masks, bool crowds) {
  DatasetOptions options{
      .split = split, .label_offset = label_offset, .label_field = std::move(label_field), .layout = layout};
  options.retry_seconds = retry_seconds;
  options.while_waiting = check_signals;
  options.cache_dir = cache_dir;
  options.cache_bytes = cache_bytes;
  options.identity = identity;
  options.image_field = std::move(image_field);
  std::tie(options.match, options.splits, options.separator, options.name_encoding, options.strict) =
      description;
  options.bands = std::move(bands);
  options.masks = masks;
  options.crowds = crowds;
  if (grey) options.mode = *grey ? Mode::grey : Mode::rgb;
  return without_gil([&] { return Dataset(path, options); });
}

}  // namespace

void bind_dataset(py::module_& module) {
  bind_schema(module);
  py::class_<Dataset>(module, "Dataset")
      .def(py::init(&open))
      .def("size", &Dataset::size)
      .def("split", [](const Dataset& data) { return file_name(data.split()); })
      .def("identity", &Dataset::identity)
      .def("schema", &Dataset::schema)
      .def("mode",
           [](const Dataset& data) {
             return std::array{"RGB", "L", "stored"}.at(static_cast<int>(data.mode()));
           })
      .def("name", [](const Dataset& data,
                      std::size_t id) { return file_name(without_gil([&] { return data.name(id); })); })
      .def("shape",
           [](const Dataset& data, std::size_t id) {
             const Shape shape = without_gil([&] { return data.shape(id); });
             return std::tuple(shape.height, shape.width, shape.channels);
           })
      .def("label_rows", &Dataset::label_rows, py::call_guard<WithoutGil>())
      .def("read", [](const Dataset& data,
                      std::size_t id) { return to_bytes(without_gil([&] { return data.read(id); })); })
      .def("read_file",
           [](const Dataset& data, const std::string& name) {
             return to_bytes(without_gil([&] { return data.read_file(name); }));
           })
      .def("image_fields", &Dataset::image_fields)
      .def("label_fields", &Dataset::label_fields)
      .def("field", [](const Dataset& data, const std::string& name) { return data.column(name, {}).field; })
      .def("column",
           [](const Dataset& data, const Field& field, py::handle ids) {
             const std::vector<std::size_t> wanted = *from_array<std::size_t>(ids);
             return values_of(without_gil([&] { return data.column(field, wanted); }));
           })
      .def("sample", [](const Dataset& data, std::size_t id, const Steps& steps, std::uint64_t seed) {
        return sample_tuple(without_gil([&] { return data.sample(id, unbox(steps), seed); }));
      });
  module.def("dct_scaling_advice", [](const Dataset& data) {
    return without_gil([&] { return dataset::dct_scaling_advice(data); });
  });
  module.def("as_tiff", [](py::handle pixels) {
    const Image image = to_image(pixels);
    return to_bytes(without_gil([&] { return image::encode_values(image::Grid::of(image), NAN, "tiff"); }));
  });
  module.def("transformed", &transform_pixels);
  module.def("random_split", [](const std::vector<std::size_t>& lengths, std::uint64_t seed) {
    return random_split(lengths, seed);
  });
}

}  // namespace lumi_pack::python
