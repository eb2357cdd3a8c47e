#pragma once

#include <cstdint>
#include <filesystem>

// Looks at a local file system after a failure, to tell one bad file from an outage.
namespace lumi_pack::io {

/// Whether the byte can be read, with the page cache told to forget it first.
[[nodiscard]] bool reads_uncached(int descriptor, std::uint64_t offset);

/// Whether another file in the folder of `path` can be read.
[[nodiscard]] bool neighbours_read(const std::filesystem::path& path);

/// For `path` under `root`, which was there before and now failed with `error_number`. Throws TransientError
/// if the failure may pass, or if the folder around it is away, as after a rename or a lost mount.
void require_no_outage(const std::filesystem::path& root, const std::filesystem::path& path,
                       std::string_view action, int error_number);

}  // namespace lumi_pack::io
