#pragma once

#include "layout/layouts.hpp"

namespace lumi_pack::layout {

/// By its ending, compressed or not.
[[nodiscard]] bool is_tar(std::string_view name);

/// Whether some file lies in a tar, or ends as WebDataset's classes do.
[[nodiscard]] bool shows_webdataset(const Request& request, const Catalog& catalog);

/// Whether several folders that could be classes are numbered parts, as "train-0001" and "00002" are.
[[nodiscard]] bool are_shards(const std::vector<std::string>& folders);

}  // namespace lumi_pack::layout
