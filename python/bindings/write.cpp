// Samples from Python.

#include "bindings.hpp"
#include "interruptible.hpp"
#include "lumi_pack/writer.hpp"
#include "sample/kind.hpp"

namespace lumi_pack::python {
namespace {

// `form` says which alternative _write.py has made of the value.
Value to_value(const std::string& form, py::handle value) {
  if (form == "none") return {};
  if (form == "bool") return value.cast<bool>();
  if (form == "int") return value.cast<std::int64_t>();
  if (form == "float") return value.cast<double>();
  if (form == "text") return value.cast<std::string>();
  if (form == "bool[]") return value.cast<std::vector<bool>>();
  if (form == "int64[]") return *from_array<std::int64_t>(value);
  if (form == "float32[]") return *from_array<float>(value);
  if (form == "float64[]") return *from_array<double>(value);
  if (form != "objects") return Encoded{sample::type_named(form), value.cast<std::string>()};
  const auto [dict, keys, names] = value.cast<std::tuple<py::dict, std::vector<std::string>, py::object>>();
  Objects objects = from_dict(dict, keys);
  if (names.is_none()) return objects;
  return NamedObjects{std::move(objects), names.cast<std::vector<std::string>>()};
}

}  // namespace

void bind_writer(py::module_& module) {
  using Texts = std::map<std::string, std::string>;
  py::class_<Writer, std::shared_ptr<Writer>>(module, "Writer")
      .def(py::init([](const std::filesystem::path& dest, const py::dict& given,
                       std::vector<std::string> classes, const Texts& kinds, bool resume) {
        WriterOptions options{pack_options(given), std::move(classes), {}, resume};
        for (const auto& [name, type] : kinds) options.kinds[name] = sample::type_named(type);
        return without_gil([&] { return Writer(dest, std::move(options)); });
      }))
      .def("add",
           [](const std::shared_ptr<Writer>& writer, const std::string& split,
              const std::vector<std::tuple<std::string, std::string, py::object>>& given, bool show) {
             Values values;
             for (const auto& [name, form, value] : given) values.emplace_back(name, to_value(form, value));
             if (!writer->is_full()) return without_gil([&] { return writer->add(split, values); });
             return with_progress(show, [writer, split, values](const ProgressHandler& progress) {
               return writer->add(split, values, progress);
             });
           })
      .def("finish", [](const std::shared_ptr<Writer>& writer, bool show) {
        return result_tuple(with_progress(
            show, [writer](const ProgressHandler& progress) { return writer->finish(progress); }));
      });
}

}  // namespace lumi_pack::python
