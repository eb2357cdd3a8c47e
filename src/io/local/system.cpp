#include "io/local/system.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "io/storage/retry.hpp"

namespace lumi_pack::io {

SystemCalls& system_calls() {
  static SystemCalls calls;
  return calls;
}

bool may_pass(int error_number) {
  // The last three are from a Lustre client that was evicted, and from FUSE and NFS without their server.
  constexpr std::array passing{EIO, ESTALE, EAGAIN, ETIMEDOUT, ESHUTDOWN, ENOTCONN, EHOSTDOWN};
  return std::ranges::count(passing, error_number) > 0;
}

std::string failure_text(const std::filesystem::path& path, std::string_view action, int error_number) {
  return fmt::format("{}: cannot {}: {}", path.string(), action,
                     std::generic_category().message(error_number));
}

void fail(const std::filesystem::path& path, std::string_view action, int error_number) {
  if (!may_pass(error_number)) throw IoError(failure_text(path, action, error_number));
  throw TransientError(failure_text(path, action, error_number), error_number == EIO);
}

Descriptor::Descriptor(const std::filesystem::path& path, int flags, mode_t mode)
    : number_(::open(path.c_str(), flags | O_CLOEXEC, mode)) {
  if (number_ < 0) fail(path, (flags & O_CREAT) ? "create" : "open", errno);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

int Descriptor::close() { return system_calls().close(std::exchange(number_, -1)) == 0 ? 0 : errno; }

}  // namespace lumi_pack::io
