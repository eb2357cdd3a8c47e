#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "dataset/split.hpp"
#include "layout/catalog.hpp"
#include "lumi_pack/dataset.hpp"

// Somebody's own zip, tar, SquashFS or HDF5 file, read without packing it.
namespace lumi_pack::dataset {

/// Whether it has an option, besides the layout, that says how an archive is read.
[[nodiscard]] bool is_described(const DatasetOptions& options);

/// Lists the archive, unless it has a saved index that is still true. Writes nothing.
[[nodiscard]] std::shared_ptr<Split> open_in_place(const std::filesystem::path& archive,
                                                   const DatasetOptions& options);

/// Saves the archive's listing, labels and picture sizes beside it or, where that folder is read-only, in the
/// user's cache. Returns the index's path. `tick` gets the pictures done and their number, and may throw.
std::filesystem::path save_archive_index(const std::filesystem::path& archive,
                                         const layout::LayoutOptions& options, bool strict,
                                         const std::function<void(std::size_t, std::size_t)>& tick);

}  // namespace lumi_pack::dataset
