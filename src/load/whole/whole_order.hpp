#pragma once

#include "load/selection.hpp"

namespace lumi_pack::load {

/// Reads the row of every sample.
[[nodiscard]] std::shared_ptr<const Order> whole_order(const Wanted& wanted);

/// As `paged_way_of`.
[[nodiscard]] std::unique_ptr<Way> whole_way_of(const dataset::Split& split, std::span<const std::size_t> ids,
                                                std::span<const std::uint32_t> repeats,
                                                std::uint64_t window_bytes);

}  // namespace lumi_pack::load
