// Makes any step from its name and the fields of its struct, so that no step is named here.

#include "lumi_pack/detail/steps.hpp"
#include "lumi_pack/detail/arithmetic.hpp"

#include <array>
#include <map>

#include "bindings.hpp"
#include "image/grid.hpp"

namespace lumi_pack::python {
namespace {

// Becomes whatever type the field that it initialises has.
struct Field {
  py::handle value;

  template <class Type>
  operator Type() const {
    if constexpr (std::is_same_v<Type, Transform>) {
      return unbox(value.cast<std::vector<BoxedStep>>());
    } else if constexpr (std::is_same_v<Type, std::vector<Transform>>) {
      Type transforms;
      for (const py::handle steps : value) transforms.push_back(Field{steps});
      return transforms;
    } else if constexpr (std::is_enum_v<Type>) {
      return static_cast<Type>(py::int_(py::reinterpret_borrow<py::object>(value)).cast<int>());
    } else {
      return value.cast<Type>();
    }
  }
};

template <class Kind, class... Fields>
Kind from_fields(const py::args& given, Fields... fields) {
  if constexpr (requires { Kind{fields..., Field()}; }) {
    return from_fields<Kind>(given, fields..., Field{given[sizeof...(fields)]});
  } else {
    return Kind{fields...};
  }
}

template <class Kind>
std::string_view name_of() {
  return std::is_same_v<Kind, detail::Albumentations> ? "Albumentations" : detail::traits_of(Kind()).name;
}

template <class... Kinds>
void bind_kinds(py::module_& module, std::type_identity<std::variant<Kinds...>> /*step*/) {
  const std::map<std::string_view, BoxedStep (*)(const py::args&)> makers{
      {name_of<Kinds>(), [](const py::args& given) { return BoxedStep{from_fields<Kinds>(given)}; }}...};
  module.def("step", [makers](std::string_view name, const py::args& given) {
    BoxedStep boxed = makers.at(name)(given);
    detail::check(boxed.step);
    return boxed;
  });
}

template <class Value>
using Array = py::array_t<Value, py::array::c_style>;

py::array draw_masks(const std::vector<Array<float>>& polygons, const std::vector<std::size_t>& objects,
                     std::size_t count, int side, Array<std::int32_t> ranks,
                     std::optional<Array<std::uint8_t>> planes) {
  std::vector<detail::Outline> outlines;
  for (const Array<float>& polygon : polygons) {
    const auto* points = reinterpret_cast<const std::array<float, 2>*>(polygon.data());
    outlines.push_back({{points, static_cast<std::size_t>(polygon.size() / 2)}, objects.at(outlines.size())});
  }
  return to_array(detail::draw_masks(outlines, count, side, static_cast<int>(ranks.shape(0)),
                                     ranks.mutable_data(), planes ? planes->mutable_data() : nullptr));
}

}  // namespace

Transform unbox(const std::vector<BoxedStep>& steps) {
  Transform transform;
  for (const BoxedStep& boxed : steps) transform.push_back(boxed.step);
  return transform;
}

const char* dtype_name(DType dtype) { return image::number_name(image::number_of(dtype)).data(); }

void bind_steps(py::module_& module) {
  py::enum_<Interpolation>(module, "Interpolation")
      .value("bilinear", Interpolation::bilinear)
      .value("bicubic", Interpolation::bicubic)
      .value("nearest", Interpolation::nearest)
      .value("random", Interpolation::random)
      .value("lanczos", Interpolation::lanczos);
  py::enum_<PaddingMode>(module, "PaddingMode")
      .value("constant", PaddingMode::constant)
      .value("edge", PaddingMode::edge)
      .value("reflect", PaddingMode::reflect)
      .value("symmetric", PaddingMode::symmetric);
  py::enum_<DType> dtypes(module, "DType");
  for (const DType dtype :
       {DType::uint8, DType::float32, DType::float16, DType::bfloat16, DType::uint16, DType::int16})
    dtypes.value(dtype_name(dtype), dtype);

  py::class_<BoxedStep>(module, "Step")
      .def_property_readonly("random",
                             [](const BoxedStep& boxed) { return detail::traits_of(boxed.step).random; })
      .def_property_readonly("takes",
                             [](const BoxedStep& boxed) {
                               return std::array{"pixels", "planes", "anything", "values"}.at(
                                   static_cast<std::size_t>(detail::traits_of(boxed.step).takes));
                             })
      .def_property_readonly("effect", [](const BoxedStep& boxed) {
        return std::array{"converts", "mirrors", "moves", "colours", "labels"}.at(
            static_cast<std::size_t>(detail::traits_of(boxed.step).effect));
      });
  bind_kinds(module, std::type_identity<Step::variant>());
  module.def("arithmetic", [](const std::vector<BoxedStep>& steps, DType input, int channels) {
    py::list all;
    for (const auto& [kind, dtype, numbers] : detail::arithmetic_of(unbox(steps), input, channels)) {
      const char* name =
          std::array{"cast", "multiply", "subtract", "divide"}.at(static_cast<std::size_t>(kind));
      all.append(py::make_tuple(name, dtype_name(dtype), numbers));
    }
    return all;
  });
  module.def("draw_masks", &draw_masks);
}

}  // namespace lumi_pack::python
