#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>
#include <unistd.h>

#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "lumi_pack/image.hpp"
#include "lumi_pack/pack.hpp"
#include "lumi_pack/schema.hpp"
#include "lumi_pack/transforms.hpp"

namespace lumi_pack::python {

namespace py = pybind11;

void bind_steps(py::module_& module);
void bind_fields(py::module_& module);
void bind_dataset(py::module_& module);
void bind_concat(py::module_& module);
void bind_loader(py::module_& module);
void bind_writer(py::module_& module);

/// Python before 3.14 unwinds a daemon thread that wants the GIL during shutdown, which would abort the
/// process from a destructor. Such a thread sleeps here instead, as it does in later versions.
template <class Acquire>
void take_gil(Acquire acquire) noexcept {
  try {
    acquire();
  } catch (...) {
    for (;;) pause();
  }
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() {
    take_gil([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// For callbacks, which the library makes only on the thread that called it.
class WithGil {
 public:
  WithGil() {
    take_gil([&] { state_ = PyGILState_Ensure(); });
  }
  WithGil(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = PyGILState_UNLOCKED;
};

/// Runs Python's signal handlers, and throws what they raise.
inline void check_signals() {
  const WithGil gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

template <class Work>
auto without_gil(Work work) {
  const WithoutGil released;
  return work();
}

/// A Step in a struct, so that pybind11 does not take the variant apart.
struct BoxedStep {
  Step step;
};

[[nodiscard]] Transform unbox(const std::vector<BoxedStep>& steps);

/// As `os.fsdecode` gives it.
[[nodiscard]] py::str file_name(std::string_view bytes);

[[nodiscard]] const char* dtype_name(DType dtype);

/// From and to what _pack.py has for them.
[[nodiscard]] PackOptions pack_options(const py::dict& given);
[[nodiscard]] py::tuple result_tuple(const PackResult& result, const std::string& advice = {});

/// `keys` names those of its lists that go into `Objects::keys`.
[[nodiscard]] Objects from_dict(const py::dict& dict, const std::vector<std::string>& keys);
/// From an array (H, W) or (H, W, C).
[[nodiscard]] Image to_image(py::handle array);
/// With one value: a dict of objects, the content of a .npy file, or such an array.
[[nodiscard]] Column to_column(const Field& field, py::handle value);
/// An array of numbers or of equal arrays, and else a list of bytes, dicts of objects, or arrays (H, W, C).
[[nodiscard]] py::object values_of(Column column);
[[nodiscard]] py::list values_of(std::vector<Column> columns);

/// A flat array over `data`, which keeps `owner` alive and copies nothing.
template <class Owner, class Value>
[[nodiscard]] py::array_t<Value> array_over(Owner owner, const Value* data, std::size_t count) {
  auto held = std::make_unique<Owner>(std::move(owner));
  const py::capsule capsule(held.get(), [](void* pointer) { delete static_cast<Owner*>(pointer); });
  std::ignore = held.release();
  return py::array_t<Value>(static_cast<py::ssize_t>(count), data, capsule);
}

template <class Value>
[[nodiscard]] py::array_t<Value> to_array(std::vector<Value> values) {
  const Value* data = values.data();
  const std::size_t count = values.size();
  return array_over(std::move(values), data, count);
}

/// A copy of a flat array's values; nothing for None.
template <class Value>
[[nodiscard]] std::optional<std::vector<Value>> from_array(py::handle array) {
  if (array.is_none()) return std::nullopt;
  const auto values = array.cast<py::array_t<Value, py::array::c_style | py::array::forcecast>>();
  return std::vector<Value>(values.data(), values.data() + values.size());
}

}  // namespace lumi_pack::python
