#pragma once

#include <cstdint>
#include <filesystem>

#include "lumi_pack/error.hpp"
#include "lumi_pack/progress.hpp"

namespace lumi_pack {

struct CopyOptions {
  double retry_seconds = default_retry_seconds;  ///< As in DatasetOptions.
  ProgressHandler progress;
};

struct CopyResult {
  std::uint64_t files = 0;  ///< That this call copied.
  std::uint64_t bytes = 0;
  std::uint64_t kept_files = 0;  ///< That were there already.
};

/// Copies a pack, and checks every byte on the way. Either side may be local or remote. Blocks until done.
/// The manifest comes last, so `dest` is no pack until it is whole, and after an interruption the same call
/// keeps the finished files. Several processes may make the same copy at once. Throws UsageError if `dest`
/// holds another pack, if another file is in the way, or if `dest` is remote and there are no keys.
CopyResult copy(const std::filesystem::path& pack, const std::filesystem::path& dest,
                const CopyOptions& options = {});

/// Whether `path` means a place in S3 or on a web server: "s3://bucket/prefix", "https://host/path", or
/// "REMOTE:bucket/prefix" for a remote of rclone. A path that exists locally never does. It makes no request.
/// Throws as opening it would if the address or its settings cannot be right.
[[nodiscard]] bool is_remote(const std::filesystem::path& path);

}  // namespace lumi_pack
