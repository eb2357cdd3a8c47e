#pragma once

#include <filesystem>
#include <functional>

#include "layout/catalog.hpp"

namespace lumi_pack::packing {

/// The catalog in `file`, without a tree. If there is none, one of the tasks that ask calls `list` and saves
/// the result, while the others call `tick` and wait. If that task dies, another takes over. Nothing is
/// locked: at worst two tasks list the source.
[[nodiscard]] layout::Catalog shared_listing(const std::filesystem::path& file, const io::Audience& audience,
                                             const std::function<layout::Catalog()>& list,
                                             const std::function<void()>& tick);

}  // namespace lumi_pack::packing
