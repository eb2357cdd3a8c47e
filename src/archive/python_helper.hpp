#pragma once

#include <sys/types.h>

#include <string_view>

#include "archive/region.hpp"

namespace lumi_pack::archive {

/// A Python process that decodes parts of one file, for the formats whose libraries the core does not link:
/// Parquet and Deflate64. python/lumi_pack/_helper has the jobs, and says how the two sides talk. The
/// interpreter is $LUMI_PACK_PYTHON, which the package and its command set, or else python3.
/// It serves one thread at a time. A forked child starts a process of its own.
class PythonHelper {
 public:
  explicit PythonHelper(Region file) : file_(std::move(file)) {}
  PythonHelper(const PythonHelper&) = delete;
  PythonHelper& operator=(const PythonHelper&) = delete;
  ~PythonHelper() { stop(); }

  /// Gives `sink` what the job makes of `part`, which lies in the file. Throws a DataError that names the
  /// part. After any throw the helper is of no further use.
  void run(std::string_view job, const Region& part, const io::Sink& sink);

 private:
  void start();
  void stop();
  /// False if the process has ended.
  [[nodiscard]] bool receive(std::span<std::uint8_t> out) const;

  Region file_;
  int socket_ = -1;
  pid_t process_ = 0;
  pid_t parent_ = 0;
};

}  // namespace lumi_pack::archive
