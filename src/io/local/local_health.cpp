#include "io/local/local_health.hpp"

#include <fcntl.h>

#include <cerrno>

#include "io/local/paths.hpp"
#include "io/local/system.hpp"
#include "io/storage/retry.hpp"

namespace lumi_pack::io {

namespace fs = std::filesystem;

bool reads_uncached(int descriptor, std::uint64_t offset) {
  // The cache drops only what lies wholly in the range, and may keep pages in groups of this size.
  constexpr std::uint64_t group_bytes = 2 << 20;
  ::posix_fadvise(descriptor, offset - offset % group_bytes, group_bytes, POSIX_FADV_DONTNEED);
  char byte = 0;
  return system_calls().pread(descriptor, &byte, 1, offset) == 1;
}

bool neighbours_read(const fs::path& path) {
  int tries = 8;
  std::error_code error;
  for (fs::directory_iterator next(fs::absolute(path).parent_path(), error);
       !error && next != fs::directory_iterator() && tries > 0; next.increment(error)) {
    std::error_code ignored;
    // A pack's manifest and indexes may lie on other storage targets than its shards.
    if (next->path().filename() == path.filename() || next->path().extension() != path.extension() ||
        !next->is_regular_file(ignored)) {
      continue;
    }
    --tries;
    try {
      if (reads_uncached(Descriptor(next->path(), O_RDONLY).get(), 0)) return true;
    } catch (const IoError&) {
      continue;
    }
  }
  return false;
}

void require_no_outage(const fs::path& root, const fs::path& path, std::string_view action,
                       int error_number) {
  if (may_pass(error_number)) fail(path, action, error_number);
  std::error_code error;
  const bool is_empty = fs::is_empty(root, error);
  const bool is_away = error || is_empty || !is_folder(path.parent_path());
  // It may also have come back just now.
  if (is_away || (error_number == ENOENT && fs::exists(path, error))) {
    throw TransientError(failure_text(path, action, error_number));
  }
}

}  // namespace lumi_pack::io
