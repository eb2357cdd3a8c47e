#include "io/system.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "lumi_pack/error.hpp"

namespace lumi_pack::io {

SystemCalls& system_calls() {
  static SystemCalls calls;
  return calls;
}

void fail(const std::filesystem::path& path, std::string_view action, int error_number) {
  throw IoError(
      fmt::format("{}: cannot {}: {}", path.string(), action, std::generic_category().message(error_number)));
}

Descriptor::Descriptor(const std::filesystem::path& path, int flags)
    : number_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (number_ < 0) fail(path, (flags & O_CREAT) ? "create" : "open", errno);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

int Descriptor::close() { return system_calls().close(std::exchange(number_, -1)) == 0 ? 0 : errno; }

}  // namespace lumi_pack::io
