#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <mutex>

#include "io/local/local_health.hpp"
#include "io/local/paths.hpp"
#include "io/local/system.hpp"
#include "io/storage/retry.hpp"
#include "io/storage/storage.hpp"
#include "io/threads/fork_safe_mutex.hpp"

namespace lumi_pack::io {
namespace {

namespace fs = std::filesystem;

class LocalFile final : public File {
 public:
  // O_NONBLOCK, so that a named pipe is refused and not waited for.
  explicit LocalFile(const fs::path& path) : descriptor_(path, O_RDONLY | O_NONBLOCK) {
    struct stat status{};
    if (::fstat(descriptor_.get(), &status) != 0) fail(path, "open", errno);
    if (!S_ISREG(status.st_mode)) throw IoError(fmt::format("{}: is not a regular file", path.string()));
    // Lustre honours the flag, and would fail reads while the file is being migrated.
    if (::fcntl(descriptor_.get(), F_SETFL, 0) != 0) fail(path, "open", errno);
    name_ = path;
    size_ = status.st_size;
    mtime_ns_ = std::int64_t{status.st_mtim.tv_sec} * 1'000'000'000 + status.st_mtim.tv_nsec;
  }

  // Saved indexes of archives hold this number.
  std::uint64_t version() const override { return mtime_ns_; }
  std::int64_t mtime_ns() const override { return mtime_ns_; }
  int descriptor() const override { return descriptor_.get(); }

 private:
  // One for all files, since it is needed only after an outage. Never destroyed: threads may outlive main.
  static ForkSafeMutex& reopening() {
    static ForkSafeMutex& mutex = *new ForkSafeMutex;
    return mutex;
  }

  // The same file opened anew, if it has been.
  std::shared_ptr<const LocalFile> reopened() const {
    if (!was_reopened_) return nullptr;
    const std::scoped_lock lock(reopening());
    return reopened_;
  }

  std::size_t read_once(std::uint64_t offset, std::span<std::uint8_t> out) const override {
    const auto newer = reopened();
    while (true) {
      const ssize_t count =
          system_calls().pread(newer ? newer->descriptor() : descriptor(), out.data(), out.size(), offset);
      if (count >= 0) return count;
      if (errno != EINTR) fail(name_, "read", errno);
      check_for_stop();
    }
  }

  bool reconnect() const override try {
    std::shared_ptr<const LocalFile> fresh = std::make_shared<LocalFile>(name_);
    if (fresh->size_ != size_ || fresh->mtime_ns_ != mtime_ns_) return false;
    ::dup3(fresh->descriptor(), descriptor(), O_CLOEXEC);  // For libraries that hold the number.
    const std::scoped_lock lock(reopening());
    reopened_.swap(fresh);
    was_reopened_ = true;
    return true;
  } catch (const IoError&) {
    return true;  // The descriptor that it has may yet recover.
  }

  bool reads_at(std::uint64_t offset) const override {
    const auto newer = reopened();
    return reads_uncached(newer ? newer->descriptor() : descriptor(), offset);
  }
  bool neighbours_read() const override { return io::neighbours_read(name_); }

  Descriptor descriptor_;
  std::int64_t mtime_ns_ = 0;
  mutable std::atomic<bool> was_reopened_ = false;
  mutable std::shared_ptr<const LocalFile> reopened_;
};

// The type of what is there, or 0.
mode_t type_of(const fs::path& path, int flags) {
  struct stat status{};
  if (::fstatat(AT_FDCWD, path.c_str(), &status, flags) == 0) return status.st_mode & S_IFMT;
  if (may_pass(errno)) fail(path, "open", errno);
  return 0;
}

class LocalStorage final : public Storage {
 public:
  std::shared_ptr<const File> open(const fs::path& path) const override {
    return std::make_shared<LocalFile>(path);
  }
  std::shared_ptr<const File> open_known(const fs::path& folder, std::string_view name) const override {
    const fs::path path = folder / name;
    try {
      return open(path);
    } catch (const TransientError&) {
      throw;
    } catch (const IoError&) {
      if (::access(path.c_str(), R_OK) != 0) require_no_outage(folder, path, "open", errno);
    }
    return open(path);
  }
  bool neighbours_read(const fs::path& path) const override { return io::neighbours_read(path); }
  bool present(const fs::path& path) const override { return type_of(path, AT_SYMLINK_NOFOLLOW) != 0; }
  bool is_folder(const fs::path& path) const override { return type_of(path, 0) == S_IFDIR; }
  std::vector<std::string> names_in(const fs::path& folder) const override { return io::names_in(folder); }
  fs::path absolute(const fs::path& path) const override { return fs::absolute(path); }
  // Enough to keep several Lustre targets busy for one rank, each with a whole block and its seek tables.
  RequestLimits request_limits() const override { return {.at_once = 8, .max_bytes = 5 << 20}; }
};

}  // namespace

std::shared_ptr<const Storage> local_storage() { return std::make_shared<LocalStorage>(); }

}  // namespace lumi_pack::io
