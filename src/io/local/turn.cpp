#include "io/local/turn.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "io/storage/retry_settings.hpp"

namespace lumi_pack::io {
namespace {

constexpr std::chrono::milliseconds between_tries{50};

// Any other failure means that there are no locks here.
bool is_held_by_other(const Descriptor& file, int kind) {
  return ::flock(file.get(), kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

}  // namespace

Turn::Turn(std::filesystem::path lock_file) : path_(std::move(lock_file)) {
  try {
    file_.emplace(path_, O_RDWR | O_CREAT | O_NOFOLLOW);
  } catch (const IoError&) {
    return;  // If the folder cannot be written, the work itself will say so.
  }
  is_mine_ = !is_held_by_other(*file_, LOCK_EX);
}

Turn::~Turn() {
  if (!file_) return;
  if (is_mine_) ::unlink(path_.c_str());
  ::flock(file_->get(), LOCK_UN);  // Closing is not enough if a forked child has the descriptor too.
}

void Turn::wait_for_other() const {
  while (!is_mine_ && is_held_by_other(*file_, LOCK_SH)) {
    check_for_stop();
    std::this_thread::sleep_for(between_tries);
  }
}

}  // namespace lumi_pack::io
