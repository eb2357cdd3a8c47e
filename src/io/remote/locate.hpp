#pragma once

#include <filesystem>
#include <string_view>

#include "io/storage/storage.hpp"

// From what a user typed to the storage that it means: s3://bucket/prefix, https://host/path,
// REMOTE:bucket/prefix for a remote of rclone, or a local path. One that exists locally is always local.
namespace lumi_pack::io {

enum class Reading {
  scattered,
  in_order,  ///< Through most of each file, and never in a forked child. Remote files then read ahead.
};

/// It makes no request. Throws UsageError for a malformed address or one that holds a secret, and IoError for
/// settings that cannot be right, or a REMOTE that rclone does not know.
[[nodiscard]] Location locate(const std::filesystem::path& typed, Reading reading = Reading::scattered);

[[nodiscard]] bool is_remote(const Location& location);

/// Throws UsageError if `typed` is remote. `what` is the work that needs a local path, such as "packing".
void require_local(const std::filesystem::path& typed, std::string_view what);

}  // namespace lumi_pack::io
