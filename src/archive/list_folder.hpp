#pragma once

#include <filesystem>
#include <memory>

#include "archive/tree.hpp"
#include "io/storage/storage.hpp"

namespace lumi_pack::archive {

/// Follows links, as torchvision's ImageFolder does. Throws IoError if `root` itself cannot be listed.
[[nodiscard]] Listing list_folder(const std::filesystem::path& root, const TreeOptions& options);

/// Throws DataError if the file no longer has the size that it was listed with.
[[nodiscard]] std::shared_ptr<const io::File> open_listed(const std::filesystem::path& root,
                                                          const Entry& entry);

}  // namespace lumi_pack::archive
