#pragma once

#include "load/paged/members.hpp"
#include "load/paged/sequence.hpp"

namespace lumi_pack::load {

/// `draws` turns from one of the ranges, with replacement, in groups of `length`. Each will be repeated
/// `repeats` times.
[[nodiscard]] SharedSequence drawn_by_weight(std::shared_ptr<const Members> members, std::size_t range,
                                             std::uint64_t draws, std::uint64_t length, std::uint64_t repeats,
                                             std::uint64_t key);

}  // namespace lumi_pack::load
