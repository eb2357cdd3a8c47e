#pragma once

#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <string_view>

namespace lumi_pack::io {

/// The calls through which every stored byte goes. Tests replace them to make them fail.
struct SystemCalls {
  ssize_t (*pread)(int, void*, size_t, off_t) = ::pread;
  ssize_t (*pwrite)(int, const void*, size_t, off_t) = ::pwrite;
  int (*fsync)(int) = ::fsync;
  int (*close)(int) = ::close;
  int (*rename)(const char*, const char*) = ::rename;
};

SystemCalls& system_calls();

/// Whether a network file system gives this error while it is away for a time.
[[nodiscard]] bool may_pass(int error_number);

/// "PATH: cannot ACTION: CAUSE", with the cause from `error_number`.
[[nodiscard]] std::string failure_text(const std::filesystem::path& path, std::string_view action,
                                       int error_number);

/// Throws that as an IoError, which is a TransientError if the error may pass.
[[noreturn]] void fail(const std::filesystem::path& path, std::string_view action, int error_number);

/// An open file descriptor.
class Descriptor {
 public:
  /// Throws IoError. The descriptor is closed on exec.
  Descriptor(const std::filesystem::path& path, int flags, mode_t mode = 0666);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  /// Closes it now, and returns 0 or the error number. Lustre and NFS report a full disk this late.
  [[nodiscard]] int close();

 private:
  int number_;
};

}  // namespace lumi_pack::io
