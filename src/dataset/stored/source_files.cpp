#include "dataset/stored/source_files.hpp"

#include <fmt/format.h>

#include <mutex>

#include "layout/common/folder_view.hpp"

namespace lumi_pack::dataset {

io::Bytes SourceFiles::read(const std::string& name) const {
  for (const auto& files : joined_) {
    try {
      return files->read(name);
    } catch (const UsageError&) {
      if (&files == &joined_.back()) throw;
    }
  }
  std::shared_ptr<const layout::Catalog> listed;
  if (const std::scoped_lock lock(mutex_); listed_) listed = listed_;
  if (!listed) {
    // Listing takes other locks, so this one is not held meanwhile.
    listed = std::make_shared<layout::Catalog>(list_());
    if (const std::scoped_lock lock(mutex_); !listed_) listed_ = listed;
  }
  const std::optional<std::uint32_t> entry = layout::FolderView(listed->listing).file(name);
  if (!entry)
    throw UsageError(fmt::format("{}: holds no file \"{}\"; give its path in the source", path_, name));
  return listed->tree->read(listed->listing.entries[*entry], UINT64_MAX);
}

}  // namespace lumi_pack::dataset
