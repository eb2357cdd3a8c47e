#pragma once

#include <functional>
#include <memory>
#include <string>

#include "io/threads/fork_safe_mutex.hpp"
#include "layout/catalog.hpp"

namespace lumi_pack::dataset {

/// Reads any file of a pack or archive by name. It lists them when the first is asked for. Any number of
/// threads may use it at once.
class SourceFiles {
 public:
  /// `list` gives a catalog with a tree and a listing. `path` is for messages.
  SourceFiles(std::string path, std::function<layout::Catalog()> list)
      : path_(std::move(path)), list_(std::move(list)) {}
  /// The files of several datasets. Of two with one name, the first counts.
  explicit SourceFiles(std::vector<std::shared_ptr<const SourceFiles>> joined) : joined_(std::move(joined)) {}

  /// Throws UsageError if there is no such file.
  [[nodiscard]] io::Bytes read(const std::string& name) const;

 private:
  std::string path_;
  std::function<layout::Catalog()> list_;
  std::vector<std::shared_ptr<const SourceFiles>> joined_;
  mutable io::ForkSafeMutex mutex_;
  mutable std::shared_ptr<const layout::Catalog> listed_;
};

}  // namespace lumi_pack::dataset
