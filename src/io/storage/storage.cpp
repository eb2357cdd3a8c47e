#include "io/storage/storage.hpp"

#include "io/storage/retry.hpp"

namespace lumi_pack::io {
namespace {

FailureScope failure_scope_of(const std::shared_ptr<const Storage>& storage,
                              const std::filesystem::path& path) {
  return attempt([storage, path] { return storage->neighbours_read(path); }) ? FailureScope::file
                                                                             : FailureScope::storage;
}

}  // namespace

std::shared_ptr<const File> Location::open() const {
  return retrying([*this] { return storage_->open(path_); },
                  [&] { return failure_scope_of(storage_, path_); });
}

std::shared_ptr<const File> Location::open_known(std::string_view name) const {
  return retrying([*this, name = std::string(name)] { return storage_->open_known(path_, name); },
                  [&] { return failure_scope_of(storage_, path_ / name); });
}

bool Location::present() const {
  return retrying([*this] { return storage_->present(path_); });
}

bool Location::is_folder() const {
  return retrying([*this] { return storage_->is_folder(path_); });
}

std::vector<std::string> Location::names() const {
  return retrying([*this] { return storage_->names_in(path_); });
}

}  // namespace lumi_pack::io
