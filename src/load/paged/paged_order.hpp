#pragma once

#include "load/selection.hpp"

namespace lumi_pack::load {

/// Reads nothing, unless there are a subset or weights. For those it sweeps the id pages.
[[nodiscard]] std::shared_ptr<const Order> paged_order(const Wanted& wanted);

/// A Way of the samples with these ids and repeats, in their own order.
[[nodiscard]] std::unique_ptr<Way> paged_way_of(const dataset::Split& split, std::span<const std::size_t> ids,
                                                std::span<const std::uint32_t> repeats,
                                                std::uint64_t window_bytes);

}  // namespace lumi_pack::load
