#include "archive/temporary_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdlib>
#include <string>

#include "io/local/system.hpp"

namespace lumi_pack::archive {
namespace {

int create_in(const std::filesystem::path& folder) {
  if (folder.empty()) return ::memfd_create("lumi-pack", MFD_CLOEXEC);
  const int nameless = ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (nameless >= 0) return nameless;
  // Lustre and NFS have no O_TMPFILE.
  std::string name = folder / ".lumi-pack-inflated-XXXXXX";
  const int named = ::mkostemp(name.data(), O_CLOEXEC);
  if (named >= 0) ::unlink(name.c_str());
  return named;
}

template <class Call, class Span>
int transfer(Call call, int descriptor, std::uint64_t offset, Span bytes) {
  while (!bytes.empty()) {
    const ssize_t count = call(descriptor, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return count < 0 ? errno : EIO;
    offset += count;
    bytes = bytes.subspan(count);
  }
  return 0;
}

}  // namespace

TemporaryFile::TemporaryFile(const std::filesystem::path& folder)
    : folder_(folder.empty() ? "memory" : folder), descriptor_(create_in(folder)) {
  if (descriptor_ < 0) io::fail(folder_, "make a temporary file", errno);
}

TemporaryFile::~TemporaryFile() { ::close(descriptor_); }

std::filesystem::path TemporaryFile::path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

void TemporaryFile::write(std::uint64_t offset, io::ByteSpan bytes) const {
  if (const int error = transfer(io::system_calls().pwrite, descriptor_, offset, bytes)) {
    io::fail(folder_, "write a temporary file", error);
  }
}

void TemporaryFile::read(std::uint64_t offset, std::span<std::uint8_t> out) const {
  if (const int error = transfer(io::system_calls().pread, descriptor_, offset, out)) {
    io::fail(folder_, "read a temporary file", error);
  }
}

}  // namespace lumi_pack::archive
