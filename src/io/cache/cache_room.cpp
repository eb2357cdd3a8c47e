// The caches in a folder share one limit, without a lock. A file's length is its claim, since nobody writes
// past it. A process first sets its own length, and then adds up the others again and gives back what is too
// much. Of two that do so at once, at least one sees the other.
#include "io/cache/cache_room.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <vector>

#include "io/local/paths.hpp"

namespace lumi_pack::io {
namespace {

namespace fs = std::filesystem;

// A cache that nobody has claimed for so long gives way to one that needs its room.
constexpr std::time_t unused_seconds = 15 * 60;

struct Other {
  fs::path path;
  struct stat status;
};

// The longest unused first.
std::vector<Other> others_beside(const fs::path& path) {
  std::vector<Other> others;
  for (const std::string& name : names_in(path.parent_path())) {
    if (!name.ends_with(cache_extension) || name == path.filename()) continue;
    Other other{path.parent_path() / name, {}};
    if (::lstat(other.path.c_str(), &other.status) == 0 && S_ISREG(other.status.st_mode))
      others.push_back(other);
  }
  std::ranges::sort(others, {}, [](const Other& other) { return other.status.st_mtime; });
  return others;
}

// Of what would be free without the caches, so that the limit does not shrink as they fill.
std::uint64_t half_of_room(const fs::path& path, const struct stat& own) {
  struct statvfs disk{};
  if (::statvfs(path.c_str(), &disk) != 0) fail(path, "measure", errno);
  std::uint64_t blocks = own.st_blocks;
  for (const Other& other : others_beside(path)) blocks += other.status.st_blocks;
  return (disk.f_bavail * disk.f_frsize + blocks * S_BLKSIZE) / 2;
}

std::uint64_t room_for(const fs::path& path, std::uint64_t wanted, std::uint64_t limit) {
  const std::vector<Other> others = others_beside(path);
  std::uint64_t taken = 0;
  for (const Other& other : others) taken += other.status.st_size;
  for (const Other& other : others) {
    if (taken + wanted <= limit || std::time(nullptr) - other.status.st_mtime < unused_seconds) break;
    // Emptied first, since a process that sleeps may still hold it open.
    if (::truncate(other.path.c_str(), 0) != 0) continue;
    ::unlink(other.path.c_str());
    taken -= other.status.st_size;
  }
  return std::min(wanted, limit - std::min(limit, taken));
}

}  // namespace

std::shared_ptr<const Descriptor> claim_room(const fs::path& path, std::uint64_t wanted_bytes,
                                             std::optional<std::uint64_t> limit_bytes) {
  make_folder(path.parent_path());
  auto file = std::make_shared<Descriptor>(path, O_RDWR | O_CREAT | O_NOFOLLOW);
  struct stat own{};
  if (::fstat(file->get(), &own) != 0) fail(path, "open", errno);
  // The folder may be /tmp and the pack private. Nor may another user choose what we train on.
  if (own.st_uid != ::geteuid() && own.st_uid != 0 && ::geteuid() != 0) fail(path, "open", EACCES);
  ::fchmod(file->get(), S_IRUSR | S_IWUSR);
  ::futimens(file->get(), nullptr);

  const std::uint64_t limit = limit_bytes ? *limit_bytes : half_of_room(path, own);
  std::uint64_t length = own.st_size;
  for (std::uint64_t wanted = wanted_bytes; (wanted = room_for(path, wanted, limit)) != length;
       length = wanted) {
    if (::ftruncate(file->get(), static_cast<off_t>(wanted)) != 0) fail(path, "write", errno);
  }
  return file;
}

}  // namespace lumi_pack::io
