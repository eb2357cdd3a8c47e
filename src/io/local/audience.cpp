#include "io/local/audience.hpp"

#include <cerrno>

#include "io/local/paths.hpp"
#include "io/local/system.hpp"

namespace lumi_pack::io {
namespace {

// The group that a new file there gets.
gid_t group_within(const std::filesystem::path& folder) {
  struct stat status{};
  const bool inherits =
      ::stat(folder.empty() ? "." : folder.c_str(), &status) == 0 && (status.st_mode & S_ISGID) != 0;
  return inherits ? status.st_gid : ::getegid();
}

}  // namespace

void Audience::narrow(const struct stat& status) {
  const mode_t needed = S_ISDIR(status.st_mode) ? S_IROTH | S_IXOTH : S_IROTH;
  const bool by_group = (status.st_mode >> 3 & needed) == needed;
  if (by_group && (status.st_mode & needed) == needed) return;
  const bool group_stays = by_group && (everyone_ || group_ == status.st_gid);
  group_ = group_stays ? std::optional(status.st_gid) : std::nullopt;
  everyone_ = false;
}

void Audience::narrow(const std::filesystem::path& path) {
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0) narrow(status);
}

void Audience::narrow_with_files(const std::filesystem::path& path) {
  narrow(path);
  if (!is_folder(path)) return;
  for (const std::string& name : names_in(path)) {
    if (!name.starts_with('.') && !is_folder(path / name)) narrow(path / name);
  }
}

mode_t Audience::open_bits(gid_t group) const {
  if (everyone_) return ACCESSPERMS;
  return group_ == group ? S_IRWXU | S_IRWXG : S_IRWXU;
}

mode_t Audience::file_mode(const std::filesystem::path& folder) const {
  return everyone_ ? DEFFILEMODE : DEFFILEMODE & open_bits(group_within(folder));
}

void Audience::make_folder(const std::filesystem::path& folder) const {
  if (everyone_) return io::make_folder(folder);
  if (folder.empty() || present(folder)) return;
  make_folder(folder.parent_path());
  if (::mkdir(folder.c_str(), open_bits(group_within(folder.parent_path()))) != 0 && errno != EEXIST)
    fail(folder, "create", errno);
}

void Audience::close(const std::filesystem::path& path) const {
  struct stat status{};
  if (everyone_ || ::stat(path.c_str(), &status) != 0) return;
  const mode_t closed = status.st_mode & ACCESSPERMS & ~open_bits(status.st_gid);
  if (closed != 0 && ::chmod(path.c_str(), status.st_mode & ALLPERMS & ~closed) != 0 && errno != ENOENT)
    fail(path, "close to others, as its source is", errno);
}

}  // namespace lumi_pack::io
