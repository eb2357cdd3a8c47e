#include "archive/hdf5/library.hpp"

#include <fmt/format.h>

#include "lumi_pack/error.hpp"

namespace lumi_pack::archive::hdf5 {
namespace {

// Never destroyed: an open file may outlive static destruction.
io::ForkSafeMutex& library_mutex() {
  static io::ForkSafeMutex& mutex = *new io::ForkSafeMutex;
  return mutex;
}

}  // namespace

Session::Session(std::string where) : where_(std::move(where)), lock_(library_mutex()) {
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Session::~Session() { H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_); }

void Session::fail() const {
  const char* cause = "unknown error";
  const auto keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* out) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<const char**>(out) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, static_cast<void*>(&cause));
  throw DataError(fmt::format("{}: HDF5 reports: {}", where_, cause));
}

}  // namespace lumi_pack::archive::hdf5
