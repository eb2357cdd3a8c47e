// The values of fields, to and from Python. _kinds.py gives them the forms that users see.

#include <algorithm>

#include "bindings.hpp"
#include "image/picture.hpp"
#include "lumi_pack/array.hpp"
#include "lumi_pack/detail/outlines.hpp"
#include "sample/kind.hpp"

namespace lumi_pack::python {
namespace {

template <std::size_t Width>
py::array to_rows(const std::vector<std::array<float, Width>>& rows) {
  return py::array_t<float>({rows.size(), Width}, reinterpret_cast<const float*>(rows.data()));
}

// With the same keys for every picture of a dataset.
py::dict to_dict(Objects objects, const ObjectsFormat& format) {
  py::dict dict;
  dict["boxes"] = to_rows(objects.boxes);
  dict["labels"] = to_array(objects.labels);
  dict["area"] = to_array(objects.areas);
  if (const Shape& shape = objects.mask_shape; shape.width > 0)
    dict["masks"] =
        to_array(std::move(objects.masks)).attr("reshape")(objects.labels.size(), shape.height, shape.width);
  if (format.polygons) {
    py::list polygons;
    for (const auto& polygon : objects.polygons) polygons.append(to_rows(polygon));
    dict["polygons"] = polygons;
  }
  if (format.keypoint_count > 0) {
    std::vector<std::array<float, 3>> points;
    for (const auto& object : objects.keypoints) points.insert(points.end(), object.begin(), object.end());
    dict["keypoints"] = to_rows(points).attr("reshape")(objects.keypoints.size(), format.keypoint_count, 3);
  }
  if (format.polygon_parts) {
    py::list parts;
    for (const auto& counts : objects.polygon_parts) parts.append(to_array(counts));
    dict["polygon_parts"] = parts;
  }
  for (const auto& [name, values] : objects.keys) dict[name.c_str()] = to_array(values);
  if (!format.category_ids.empty() || objects.image_id != -1) dict["image_id"] = objects.image_id;
  if (!objects.text_id.empty()) dict["image_id"] = objects.text_id;
  return dict;
}

// All in one array, if they have one shape and a type that torch can take as it is.
std::optional<py::array> stacked(const std::vector<std::string>& files) {
  const std::optional<lumi_pack::Array> first = files.empty() ? std::nullopt : parse_array(files[0]);
  if (!first || first->fortran_order || first->dtype.starts_with('>')) return std::nullopt;
  const std::string_view header(files[0].data(), first->data.data() - files[0].data());
  const auto is_alike = [&](const std::string& file) {
    return file.size() == files[0].size() && file.starts_with(header);
  };
  if (!std::ranges::all_of(files, is_alike)) return std::nullopt;
  std::vector<std::size_t> shape{files.size()};
  shape.insert(shape.end(), first->shape.begin(), first->shape.end());
  py::array all(py::dtype(first->dtype), shape);
  auto* next = static_cast<char*>(all.mutable_data());
  for (const WithoutGil released; const std::string& file : files)
    next = std::copy_n(file.data() + header.size(), first->data.size(), next);
  return all;
}

}  // namespace

Objects from_dict(const py::dict& dict, const std::vector<std::string>& keys) {
  Objects objects;
  const auto read = [&]<class List>(const char* key, List& list) {
    if (dict.contains(key)) list = dict[key].cast<List>();
  };
  read("labels", objects.labels);
  read("boxes", objects.boxes);
  read("area", objects.areas);
  if (dict.contains("masks")) {
    // An array (N, H, W) arrives as a picture that is N high.
    Image masks = to_image(dict["masks"]);
    objects.mask_shape = {masks.shape.width, masks.shape.channels, 1};
    objects.masks = std::move(masks.pixels);
  }
  read("polygons", objects.polygons);
  read("keypoints", objects.keypoints);
  read("polygon_parts", objects.polygon_parts);
  if (dict.contains("image_id") && py::isinstance<py::str>(dict["image_id"])) {
    read("image_id", objects.text_id);
  } else {
    read("image_id", objects.image_id);
  }
  for (const std::string& key : keys) {
    if (dict.contains(key)) read(key.c_str(), objects.keys[key]);
  }
  return objects;
}

Image to_image(py::handle array) {
  const py::array pixels = py::array::ensure(array, py::array::c_style);
  constexpr std::array types{DType::uint8, DType::uint16, DType::int16, DType::int32, DType::float32};
  const auto* dtype = std::ranges::find_if(
      types, [&](DType type) { return pixels && pixels.dtype().equal(py::dtype(dtype_name(type))); });
  if (dtype == types.end()) throw UsageError("a picture is an array of uint8, uint16, int16 or float32");
  const auto* bytes = static_cast<const std::uint8_t*>(pixels.data());
  const auto extent = [&](int axis) {
    return axis < pixels.ndim() ? static_cast<int>(pixels.shape(axis)) : 1;
  };
  return {{extent(0), extent(1), extent(2)}, {bytes, bytes + pixels.nbytes()}, *dtype};
}

Column to_column(const Field& field, py::handle value) {
  Column column{field};
  if (py::isinstance<py::dict>(value)) {
    column.objects = {from_dict(value.cast<py::dict>(), field.objects.object_keys)};
  } else if (py::isinstance<py::bytes>(value)) {
    column.texts = {value.cast<std::string>()};
  } else {
    column.images = {to_image(value)};
  }
  return column;
}

py::object values_of(Column column) {
  if (!column.integers.empty()) return to_array(std::move(column.integers));
  if (!column.reals.empty()) return to_array(std::move(column.reals));
  if (column.field.type == FieldType::npy) {
    if (std::optional<py::array> all = stacked(column.texts)) return *all;
  }
  py::list values;
  for (const std::string& text : column.texts) values.append(py::bytes(text));
  for (Objects& objects : column.objects) values.append(to_dict(std::move(objects), column.field.objects));
  for (auto& [shape, pixels, dtype] : column.images)
    values.append(to_array(std::move(pixels))
                      .view(dtype_name(dtype))
                      .reshape({shape.height, shape.width, shape.channels}));
  return values;
}

py::list values_of(std::vector<Column> columns) {
  py::list all;
  for (Column& column : columns) all.append(values_of(std::move(column)));
  return all;
}

void bind_fields(py::module_& module) {
  module.def("cut_outlines", [](const py::dict& label, int height, int width) {
    return to_dict(detail::cut_outlines(from_dict(label, {}), {height, width}),
                   {.polygons = true, .polygon_parts = true});
  });
  py::class_<Field>(module, "Field")
      .def_property_readonly("name", [](const Field& field) { return file_name(field.name); })
      .def_property_readonly("type", [](const Field& field) { return sample::type_name(field.type); })
      .def_readonly("length", &Field::length)
      .def_readonly("own", &Field::own)
      .def_property_readonly("wide", [](const Field& field) { return field.mask.wide; })
      .def_property_readonly(
          "dtype", [](const Field& field) { return dtype_name(image::dtype_of(field.mode, field.pixels)); })
      .def_property_readonly("bands",
                             [](const Field& field) { return image::channels_of(field.mode, field.pixels); })
      .def_property_readonly(
          "has_points",
          [](const Field& field) { return field.objects.polygons || field.objects.keypoint_count > 0; })
      .def_property_readonly("has_masks", [](const Field& field) { return field.objects.masks; })
      .def_property_readonly("flip_idx", [](const Field& field) { return field.objects.flip_idx; })
      .def_property_readonly("object_keys", [](const Field& field) { return field.objects.object_keys; });
}

}  // namespace lumi_pack::python
