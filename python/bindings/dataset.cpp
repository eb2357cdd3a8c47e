// Random access.

#include "lumi_pack/dataset.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "bindings.hpp"
#include "lumi_pack/error.hpp"
#include "sample/kind.hpp"

namespace lumi_pack::python {
namespace {

using Steps = std::vector<BoxedStep>;
using Pixels = py::array_t<std::uint8_t, py::array::c_style>;

py::list to_names(const std::vector<std::string>& names) {
  py::list list;
  for (const std::string& name : names) list.append(file_name(name));
  return list;
}

template <std::size_t Width>
py::array to_rows(const std::vector<std::array<float, Width>>& rows) {
  return py::array_t<float>({rows.size(), Width}, reinterpret_cast<const float*>(rows.data()));
}

py::tuple sample_tuple(Sample sample, const Schema* schema) {
  const auto [height, width, channels] = sample.shape;
  py::object label = py::none();
  if (schema != nullptr && schema->detection) label = to_dict(sample.objects, *schema);
  if (!sample.mask.pixels.empty()) label = to_dict(std::move(sample.mask));
  return py::make_tuple(to_array(std::move(sample.data)), std::tuple(height, width, channels),
                        dtype_name(sample.dtype), label);
}

Image to_image(const Pixels& pixels) {
  const auto extent = [&](int axis) {
    return axis < pixels.ndim() ? static_cast<int>(pixels.shape(axis)) : 1;
  };
  return {{extent(0), extent(1), extent(2)}, {pixels.data(), pixels.data() + pixels.size()}};
}

py::bytes to_bytes(const std::vector<std::uint8_t>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

py::tuple transform_pixels(const Steps& steps, const Pixels& pixels, std::uint64_t seed,
                           const std::optional<py::dict>& label, const Schema* schema) {
  const Image image = to_image(pixels);
  if (label && schema->masks) {
    const Image mask = to_image((*label)["mask"].cast<Pixels>());
    return sample_tuple(without_gil([&] { return transformed(image, mask, unbox(steps), seed); }), schema);
  }
  const Objects objects = label ? from_dict(*label, schema->object_keys) : Objects();
  const std::vector<int> flip_idx = schema != nullptr ? schema->flip_idx : std::vector<int>();
  return sample_tuple(without_gil([&] { return transformed(image, unbox(steps), seed, objects, flip_idx); }),
                      schema);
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

Dataset open(const std::filesystem::path& path, const std::string& split, std::optional<bool> grey,
             int label_offset, double retry_seconds, std::optional<std::vector<std::string>> label_field,
             const std::string& layout, const std::filesystem::path& cache_dir,
             std::optional<std::uint64_t> cache_bytes, std::optional<std::uint64_t> identity) {
  DatasetOptions options{
      .split = split, .label_offset = label_offset, .label_field = std::move(label_field), .layout = layout};
  options.retry_seconds = retry_seconds;
  options.while_waiting = check_signals;
  options.cache_dir = cache_dir;
  options.cache_bytes = cache_bytes;
  options.identity = identity;
  if (grey) options.mode = *grey ? Mode::grey : Mode::rgb;
  return without_gil([&] { return Dataset(path, options); });
}

}  // namespace

Objects from_dict(const py::dict& dict, const std::vector<std::string>& keys) {
  Objects objects;
  const auto read = [&]<class Field>(const char* key, Field& field) {
    if (dict.contains(key)) field = dict[key].cast<Field>();
  };
  read("labels", objects.labels);
  read("boxes", objects.boxes);
  read("polygons", objects.polygons);
  read("keypoints", objects.keypoints);
  read("polygon_parts", objects.polygon_parts);
  read("image_id", objects.image_id);
  for (const std::string& key : keys) {
    if (dict.contains(key)) read(key.c_str(), objects.keys[key]);
  }
  return objects;
}

py::dict to_dict(const Objects& objects, const Schema& schema) {
  py::dict dict;
  dict["boxes"] = to_rows(objects.boxes);
  dict["labels"] = to_array(objects.labels);
  if (schema.polygons) {
    py::list polygons;
    for (const auto& polygon : objects.polygons) polygons.append(to_rows(polygon));
    dict["polygons"] = polygons;
  }
  if (schema.keypoint_count > 0) {
    std::vector<std::array<float, 3>> points;
    for (const auto& object : objects.keypoints) points.insert(points.end(), object.begin(), object.end());
    dict["keypoints"] = to_rows(points).attr("reshape")(objects.keypoints.size(), schema.keypoint_count, 3);
  }
  if (schema.polygon_parts) {
    py::list parts;
    for (const auto& counts : objects.polygon_parts) parts.append(to_array(counts));
    dict["polygon_parts"] = parts;
  }
  for (const auto& [name, values] : objects.keys) dict[name.c_str()] = to_array(values);
  if (!schema.category_ids.empty()) dict["image_id"] = objects.image_id;
  return dict;
}

py::dict to_dict(Image mask) {
  return py::dict(py::arg("mask") =
                      to_array(std::move(mask.pixels)).reshape({mask.shape.height, mask.shape.width}));
}

py::tuple to_tuple(Column column) {
  const Field& field = column.field;
  py::list texts;
  for (const std::string& text : column.texts) texts.append(py::bytes(text));
  py::object values = texts;
  if (sample::is_numeric(field.type))
    values = column.reals.empty() ? py::object(to_array(std::move(column.integers)))
                                  : to_array(std::move(column.reals));
  return py::make_tuple(file_name(field.name), sample::type_name(field.type), field.length, values);
}

void bind_dataset(py::module_& module) {
  bind_schema(module);
  py::class_<Dataset>(module, "Dataset")
      .def(py::init(&open))
      .def("size", &Dataset::size)
      .def("split", [](const Dataset& data) { return file_name(data.split()); })
      .def("identity", &Dataset::identity)
      .def("schema", &Dataset::schema)
      .def("grey", [](const Dataset& data) { return data.mode() == Mode::grey; })
      .def("name", [](const Dataset& data, std::size_t id) { return file_name(data.name(id)); })
      .def("label", &Dataset::label)
      .def("labels",
           [](const Dataset& data) {
             std::vector<std::int64_t> labels(data.size());
             for (std::size_t id = 0; id < labels.size(); ++id) labels[id] = data.label(id);
             return to_array(std::move(labels));
           })
      .def("shape",
           [](const Dataset& data, std::size_t id) {
             const Shape shape = without_gil([&] { return data.shape(id); });
             return std::tuple(shape.height, shape.width, shape.channels);
           })
      .def("objects",
           [](const Dataset& data, std::size_t id) {
             return to_dict(without_gil([&] { return data.objects(id); }), data.schema());
           })
      .def("label_rows", &Dataset::label_rows)
      .def("read", [](const Dataset& data,
                      std::size_t id) { return to_bytes(without_gil([&] { return data.read(id); })); })
      .def("read_file",
           [](const Dataset& data, const std::string& name) {
             return to_bytes(without_gil([&] { return data.read_file(name); }));
           })
      .def("mask", [](const Dataset& data,
                      std::size_t id) { return to_dict(without_gil([&] { return data.mask(id); })); })
      .def("label_fields",
           [](const Dataset& data) {
             py::list names;
             for (const Field& field : data.label_fields()) names.append(py::bytes(field.name));
             return names;
           })
      .def("column",
           [](const Dataset& data, const std::string& name,
              const std::optional<std::vector<std::size_t>>& ids) {
             return to_tuple(without_gil([&] { return ids ? data.column(name, *ids) : data.column(name); }));
           })
      .def("sample", [](const Dataset& data, std::size_t id, const Steps& steps, std::uint64_t seed) {
        return sample_tuple(without_gil([&] { return data.sample(id, unbox(steps), seed); }), &data.schema());
      });
  module.def("transformed", &transform_pixels);
  module.def("random_split", [](const std::vector<std::size_t>& lengths, std::uint64_t seed) {
    return random_split(lengths, seed);
  });
}

}  // namespace lumi_pack::python
