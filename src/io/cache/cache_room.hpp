#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "io/local/system.hpp"

namespace lumi_pack::io {

/// Only files with this ending count as caches, and no other is ever touched.
constexpr std::string_view cache_extension = ".lumi-pack-cache";

/// Opens a cache's file, and makes it as long as the folder's other caches leave room for, up to
/// `wanted_bytes`. Call it again every minute or so while the file is in use, or it may be deleted. Throws
/// IoError.
[[nodiscard]] std::shared_ptr<const Descriptor> claim_room(const std::filesystem::path& path,
                                                           std::uint64_t wanted_bytes,
                                                           std::optional<std::uint64_t> limit_bytes);

}  // namespace lumi_pack::io
