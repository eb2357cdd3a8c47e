#include "archive/list_folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <deque>
#include <iterator>
#include <mutex>
#include <system_error>
#include <utility>

#include "archive/names.hpp"
#include "io/local/local_health.hpp"
#include "io/local/system.hpp"
#include "io/storage/retry.hpp"
#include "io/threads/parallel.hpp"

namespace lumi_pack::archive {
namespace {

struct Folder {
  std::string name;                            // Empty for the root.
  std::vector<std::pair<dev_t, ino_t>> above;  // The folders on the way here, to notice a loop.
};

struct CloseFolder {
  void operator()(DIR* folder) const { ::closedir(folder); }
};

std::string cannot(std::string_view action, int error) {
  return fmt::format("cannot be {}: {}", action, std::generic_category().message(error));
}

// Goes down a level at a time. A stat is a round trip on Lustre, so they are spread over the threads name by
// name, which also serves one huge folder.
class Walk {
 public:
  Walk(const std::filesystem::path& root, const TreeOptions& options) : root_(root), options_(options) {}

  Listing run() {
    const auto tick = [&] {
      if (options_.tick && ticks_++ % 64 == 0) options_.tick(files_);
    };
    for (std::vector<Folder> level(1); !level.empty(); level = std::exchange(below_, {})) {
      io::parallel_for(level.size(), options_.threads, [&](std::size_t i) { read(level[i]); }, tick);
      // Growing by steps would need the room twice.
      const auto is_file = [](const Found& item) { return item.type != DT_DIR; };
      listing_.entries.reserve(listing_.entries.size() + std::ranges::count_if(found_, is_file));
      io::parallel_for(found_.size(), options_.threads, [&](std::size_t i) { examine(found_[i]); }, tick);
      found_.clear();
    }
    sort_listing(listing_);
    return std::move(listing_);
  }

 private:
  struct Found {
    io::ThinString name;
    const Folder* parent;
    unsigned char type;
  };

  void report(const std::string& name, std::string cause) {
    const std::scoped_lock lock(mutex_);
    listing_.problems.push_back({name, std::move(cause)});
  }

  // Makes `call` until it returns 0, or an error number that is not down to an outage.
  template <class Call>
  int lasting_error(const std::string& name, std::string_view action, Call call) const {
    for (io::Retry retry;;) {
      const int error = call();
      if (error == 0 || (name.empty() && !io::may_pass(error))) return error;
      const std::filesystem::path path = root_ / name;
      try {
        try {
          io::require_no_outage(root_, path, action, error);
          return error;
        } catch (const io::TransientError& trouble) {
          retry.after(trouble, [&] {
            return io::neighbours_read(path) ? io::FailureScope::file : io::FailureScope::storage;
          });
        }
      } catch (const IoError&) {
        return error;
      }
    }
  }

  void unlistable(const Folder& folder, int error) {
    if (folder.name.empty()) io::fail(root_, "list", error);
    report(folder.name, cannot("listed", error));
  }

  // Returns an error number or 0.
  int scan(const Folder& folder, struct stat& status, std::vector<Found>& found,
           std::vector<std::string>& hidden) const {
    found.clear();
    hidden.clear();
    const std::unique_ptr<DIR, CloseFolder> stream(::opendir((root_ / folder.name).c_str()));
    if (!stream || ::fstat(::dirfd(stream.get()), &status) != 0) return errno;
    const std::string prefix = folder.name.empty() ? "" : folder.name + "/";
    for (errno = 0; const dirent* item = ::readdir(stream.get()); errno = 0) {
      const std::string_view part = item->d_name;
      if (!is_hidden(part)) {
        found.push_back({prefix + item->d_name, &folder, item->d_type});
      } else if (part != "." && part != "..") {
        hidden.push_back(prefix + item->d_name);
      }
    }
    return errno;
  }

  void read(Folder& folder) {
    struct stat status{};
    std::vector<Found> found;
    std::vector<std::string> hidden;
    if (const int error =
            lasting_error(folder.name, "list", [&] { return scan(folder, status, found, hidden); })) {
      return unlistable(folder, error);
    }
    const std::pair identity(status.st_dev, status.st_ino);
    if (std::ranges::count(folder.above, identity) != 0) {
      return report(folder.name, "is a link that loops back to a folder above it");
    }
    folder.above.push_back(identity);

    const std::scoped_lock lock(mutex_);
    if (options_.audience != nullptr) options_.audience->narrow(status);
    listing_.hidden += hidden.size();
    std::ranges::move(hidden, std::back_inserter(listing_.hidden_names));
    if (found.empty() && !folder.name.empty()) listing_.empty_folders.push_back(folder.name);
    std::ranges::move(found, std::back_inserter(found_));
  }

  void examine(Found& item) {
    const std::filesystem::path path = root_ / item.name.view();
    struct stat status{};
    const auto look = [&] {
      if (item.type == DT_DIR) return 0;
      if (::stat(path.c_str(), &status) != 0) return errno;
      return S_ISREG(status.st_mode) && ::faccessat(AT_FDCWD, path.c_str(), R_OK, 0) != 0 ? errno : 0;
    };
    if (const int error = lasting_error(item.name, "open", look)) {
      if (error == ELOOP) return report(item.name, "is a link that loops");
      const bool dangles = (error == ENOENT || error == ENOTDIR) && ::lstat(path.c_str(), &status) == 0;
      return report(item.name, dangles ? "is a link to nothing" : cannot("read", error));
    }
    if (item.type == DT_DIR || S_ISDIR(status.st_mode)) {
      const std::scoped_lock lock(mutex_);
      below_.push_back({item.name, item.parent->above});
      return;
    }
    if (!S_ISREG(status.st_mode)) return report(item.name, "is not a regular file");
    ++files_;
    const std::scoped_lock lock(mutex_);
    if (options_.audience != nullptr) options_.audience->narrow(status);
    listing_.entries.push_back(
        {.name = std::move(item.name),
         .size = static_cast<std::uint64_t>(status.st_size),
         .mtime_ns = std::int64_t{status.st_mtim.tv_sec} * 1'000'000'000 + status.st_mtim.tv_nsec});
  }

  const std::filesystem::path& root_;
  const TreeOptions& options_;
  std::uint64_t ticks_ = 0;
  std::atomic<std::uint64_t> files_ = 0;
  std::mutex mutex_;
  std::deque<Found> found_;
  std::vector<Folder> below_;
  Listing listing_;
};

}  // namespace

Listing list_folder(const std::filesystem::path& root, const TreeOptions& options) {
  return Walk(root, options).run();
}

std::shared_ptr<const io::File> open_listed(const std::filesystem::path& root, const Entry& entry) {
  auto file = io::Location(root).open_known(entry.name);
  if (file->size() != entry.size) {
    throw DataError(fmt::format("{}: changed size from {} to {} bytes since it was listed", file->name(),
                                entry.size, file->size()));
  }
  return file;
}

}  // namespace lumi_pack::archive
