#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>

#include "io/paths.hpp"
#include "io/storage.hpp"
#include "io/system.hpp"

namespace lumi_pack::io {
namespace {

namespace fs = std::filesystem;

class LocalFile final : public File {
 public:
  // O_NONBLOCK, so that a named pipe is refused and not waited for.
  explicit LocalFile(const fs::path& path) : descriptor_(path, O_RDONLY | O_NONBLOCK) {
    struct stat status {};
    if (::fstat(descriptor_.get(), &status) != 0) fail(path, "open", errno);
    if (!S_ISREG(status.st_mode)) throw IoError(fmt::format("{}: is not a regular file", path.string()));
    name_ = path;
    size_ = status.st_size;
    mtime_ns_ = std::int64_t{status.st_mtim.tv_sec} * 1'000'000'000 + status.st_mtim.tv_nsec;
  }

  // Saved indexes of archives hold this number.
  std::uint64_t version() const override { return mtime_ns_; }
  std::int64_t mtime_ns() const override { return mtime_ns_; }
  int descriptor() const override { return descriptor_.get(); }

 private:
  ssize_t read_once(std::uint64_t offset, std::span<std::uint8_t> out) const override {
    const ssize_t count = system_calls().pread(descriptor_.get(), out.data(), out.size(), offset);
    return count < 0 ? -errno : count;
  }

  Descriptor descriptor_;
  std::int64_t mtime_ns_ = 0;
};

class LocalStorage final : public Storage {
 public:
  std::shared_ptr<const File> open(const fs::path& path) const override {
    return std::make_shared<LocalFile>(path);
  }
  bool present(const fs::path& path) const override { return io::present(path); }
  bool is_folder(const fs::path& path) const override { return io::is_folder(path); }
  std::vector<std::string> names_in(const fs::path& folder) const override { return io::names_in(folder); }
  fs::path absolute(const fs::path& path) const override { return fs::absolute(path); }
  // Enough to keep several Lustre targets busy for one rank, each with a whole block and its seek tables.
  RequestLimits request_limits() const override { return {.at_once = 8, .max_bytes = 5 << 20}; }
};

}  // namespace

std::shared_ptr<const Storage> local_storage() { return std::make_shared<LocalStorage>(); }

}  // namespace lumi_pack::io
