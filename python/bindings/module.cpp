// The module, its exceptions, and what works on whole packs.

#include "bindings.hpp"
#include "dataset/advice.hpp"
#include "interruptible.hpp"
#include "lumi_pack/log.hpp"
#include "lumi_pack/pack.hpp"
#include "lumi_pack/rank.hpp"
#include "lumi_pack/remote.hpp"

namespace lumi_pack::python {
namespace {

using Path = std::filesystem::path;

template <class Exception>
py::object add_exception(py::module_& module, const char* name, py::handle bases, const char* doc) {
  py::object type = py::register_exception<Exception>(module, name, bases);
  type.attr("__module__") = "lumi_pack";
  type.attr("__doc__") = doc;
  return type;
}

void bind_errors(py::module_& module) {
  const py::object base =
      add_exception<Error>(module, "Error", PyExc_Exception, "The base of all that lumi_pack raises.");
  add_exception<UsageError>(module, "UsageError", py::make_tuple(base, py::handle(PyExc_ValueError)),
                            "An option or argument is wrong.");
  add_exception<IoError>(module, "IoError", py::make_tuple(base, py::handle(PyExc_OSError)),
                         "The operating system refused a read or a write.");
  add_exception<DataError>(module, "DataError", base,
                           "A file's content is damaged, not understood, or past a stated limit.");
}

py::list to_list(const std::vector<Problem>& problems) {
  py::list list;
  for (const Problem& problem : problems)
    list.append(py::make_tuple(file_name(problem.file), printable(problem.cause)));
  return list;
}

py::tuple to_tuple(const Report& report) {
  py::list hidden;
  for (const std::string& name : report.hidden) hidden.append(file_name(name));
  return py::make_tuple(report.files, report.bytes, to_list(report.problems), hidden);
}

py::tuple run_pack(const Path& source, const Path& dest, const py::dict& given, bool show, bool appends) {
  PackOptions options = pack_options(given);
  const PackResult result = with_progress(show, [=](const ProgressHandler& progress) mutable {
    options.progress = progress;
    return appends ? append(dest, source, options) : pack(source, dest, options);
  });
  return result_tuple(result,
                      show ? without_gil([&] { return dataset::advice_after_packing(result, dest); }) : "");
}

void bind_packs(py::module_& module) {
  module.def("parse_size", [](const std::string& text) { return parse_size(text); });
  module.def("pack", &run_pack);
  module.def("info", [](const Path& path) {
    return with_progress(false, [=](const ProgressHandler& /*unused*/) { return to_json(info(path)); });
  });
  module.def("is_remote", &is_remote);
  module.def("copy", [](const Path& pack, const Path& dest, double retry_seconds, bool show) {
    const CopyResult result = with_progress(show, [=](const ProgressHandler& progress) {
      return lumi_pack::copy(pack, dest, CopyOptions{retry_seconds, progress});
    });
    return std::tuple(result.files, result.bytes, result.kept_files);
  });
  module.def("verify", [](const Path& path, const Path& source, const std::string& name_encoding,
                          double retry_seconds, bool show) {
    return to_tuple(with_progress(show, [=](const ProgressHandler& progress) {
      return verify(path, progress, {source, retry_seconds, name_encoding});
    }));
  });
  module.def("unpack", [](const Path& path, const Path& folder, double retry_seconds, bool show) {
    return to_tuple(with_progress(show, [=](const ProgressHandler& progress) {
      return unpack(path, folder, progress, retry_seconds);
    }));
  });
}

}  // namespace

PackOptions pack_options(const py::dict& given) {
  const auto classes = given["classes"].cast<std::optional<Path>>();
  PackOptions options{.format = given["format"].cast<std::string>(),
                      .shard_bytes = given["shard_bytes"].cast<std::uint64_t>(),
                      .layout = given["layout"].cast<std::string>(),
                      .classes = classes.value_or(Path()),
                      .resize = given["resize"].cast<int>(),
                      .encode = given["encode"].cast<std::string>(),
                      .quality = given["quality"].cast<int>(),
                      .seed = given["seed"].cast<std::uint64_t>(),
                      .strict = given["strict"].cast<bool>(),
                      .check = given["check"].cast<bool>(),
                      .overwrite = given["overwrite"].cast<bool>(),
                      .threads = given["threads"].cast<int>()};
  options.retry_seconds = given["retry_seconds"].cast<double>();
  options.labels = given["labels"].cast<std::optional<Path>>().value_or(Path());
  options.label_field = given["label_field"].cast<std::string>();
  options.match = given["match"].cast<std::vector<std::string>>();
  options.splits = given["splits"].cast<std::vector<std::string>>();
  options.separator = given["separator"].cast<std::string>();
  options.name_encoding = given["name_encoding"].cast<std::string>();
  options.tile = given["tile"].cast<int>();
  options.overlap = given["overlap"].cast<int>();
  options.dry_run = given["dry_run"].cast<bool>();
  if (const auto task = given["task"].cast<std::optional<std::pair<int, int>>>())
    options.task = Task{task->first, task->second};
  return options;
}

py::tuple result_tuple(const PackResult& result, const std::string& advice) {
  return py::make_tuple(result.info ? std::optional(to_json(*result.info)) : std::nullopt,
                        to_list(result.problems), result.hidden_files, result.unstored_files,
                        result.kept_shards, to_text(result) + advice);
}

py::str file_name(std::string_view bytes) {
  PyObject* text = PyUnicode_DecodeFSDefaultAndSize(bytes.data(), static_cast<py::ssize_t>(bytes.size()));
  if (text == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(text);
}

}  // namespace lumi_pack::python

PYBIND11_MODULE(_core, module) {
  using namespace lumi_pack;
  python::bind_errors(module);
  python::bind_packs(module);
  python::bind_steps(module);
  python::bind_fields(module);
  python::bind_dataset(module);
  python::bind_concat(module);
  python::bind_loader(module);
  python::bind_writer(module);
  module.def("version", &version);
  module.def("printable", &printable);
  module.def("default_threads", &default_threads);
  module.def("find_threads", [](int world_size) {
    const ThreadShare share = find_threads(world_size);
    return std::tuple(share.threads, share.reason);
  });
  module.def("find_rank", [] {
    const Rank found = find_rank();
    return std::tuple(found.rank, found.world_size, found.source);
  });
}
