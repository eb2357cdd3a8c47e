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

/// Throws IoError: "PATH: cannot ACTION: CAUSE", with the cause from `error_number`.
[[noreturn]] void fail(const std::filesystem::path& path, std::string_view action, int error_number);

/// An open file descriptor.
class Descriptor {
 public:
  /// Throws IoError. The descriptor is closed on exec.
  Descriptor(const std::filesystem::path& path, int flags);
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
