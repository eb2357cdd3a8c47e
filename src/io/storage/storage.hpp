#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "io/storage/file.hpp"

namespace lumi_pack::io {

/// How to read from a storage at its full speed.
struct RequestLimits {
  std::size_t at_once;
  std::uint64_t max_bytes;
};

/// Some bytes of a file or buffer.
struct Range {
  std::uint64_t offset;
  std::uint64_t bytes;
};

/// A kind of place that holds files. Any number of threads may use it at once, and so may a forked child.
/// Each call is one attempt, which throws TransientError if it fails in a way that may pass. Location retries
/// it.
class Storage {
 public:
  virtual ~Storage() = default;

  /// Throws IoError.
  [[nodiscard]] virtual std::shared_ptr<const File> open(const std::filesystem::path& path) const = 0;
  /// These three mean what their namesakes in paths.hpp do.
  [[nodiscard]] virtual bool present(const std::filesystem::path& path) const = 0;
  [[nodiscard]] virtual bool is_folder(const std::filesystem::path& path) const = 0;
  [[nodiscard]] virtual std::vector<std::string> names_in(const std::filesystem::path& folder) const = 0;
  /// A path to the same place from any working directory.
  [[nodiscard]] virtual std::filesystem::path absolute(const std::filesystem::path& path) const = 0;
  [[nodiscard]] virtual RequestLimits request_limits() const = 0;

  /// As `open`, for a file that was in `folder` before. That the whole folder is gone may be TransientError.
  [[nodiscard]] virtual std::shared_ptr<const File> open_known(const std::filesystem::path& folder,
                                                               std::string_view name) const {
    return open(folder / name);
  }
  /// As in File.
  [[nodiscard]] virtual bool neighbours_read(const std::filesystem::path& /*path*/) const { return false; }
};

[[nodiscard]] std::shared_ptr<const Storage> local_storage();

/// A file or folder that need not exist: a path, and the storage that it lies in.
class Location {
 public:
  /// Implicit, since a path alone is a local one. `locate` is for one that may be remote.
  Location(std::filesystem::path path, std::shared_ptr<const Storage> storage = local_storage())
      : path_(std::move(path)), storage_(std::move(storage)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const Storage& storage() const { return *storage_; }
  [[nodiscard]] Location operator/(std::string_view name) const { return {path_ / name, storage_}; }
  [[nodiscard]] Location absolute() const { return {storage_->absolute(path_), storage_}; }

  [[nodiscard]] std::shared_ptr<const File> open() const;
  [[nodiscard]] std::shared_ptr<const File> open_known(std::string_view name) const;
  [[nodiscard]] bool present() const;
  [[nodiscard]] bool is_folder() const;
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] RequestLimits request_limits() const { return storage_->request_limits(); }

 private:
  std::filesystem::path path_;
  std::shared_ptr<const Storage> storage_;
};

/// A whole file. Throws DataError if it is larger than `limit_bytes`.
[[nodiscard]] Bytes read_file(const Location& location, std::uint64_t limit_bytes);

}  // namespace lumi_pack::io
