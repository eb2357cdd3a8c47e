// Several datasets as one.

#include "bindings.hpp"
#include "lumi_pack/dataset.hpp"

namespace lumi_pack::python {

void bind_concat(py::module_& module) {
  module.def("concat", [](const std::vector<std::pair<Dataset, py::object>>& given, bool match_classes) {
    std::vector<DatasetPart> parts;
    parts.reserve(given.size());
    for (const auto& [data, ids] : given) parts.push_back({data, from_array<std::size_t>(ids)});
    return without_gil([&] { return concat(parts, match_classes); });
  });
}

}  // namespace lumi_pack::python
