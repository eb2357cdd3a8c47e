#pragma once

#include <span>

#include "dataset/format/manifest.hpp"
#include "image/codecs/remarks.hpp"

// Each shard counts the remarks on its pictures, so that they outlast an interruption and reach the one task
// that reports.
namespace lumi_pack::packing {

void count_remark(dataset::Description& description, image::Remark remark, const std::string& file);

/// Warns of pictures that will not load as their owner may expect. Returns how many `--encode seekable` would
/// speed up, or 0 if that is a small share of the `pictures`.
[[nodiscard]] std::uint64_t report_remarks(std::span<const dataset::Description> descriptions,
                                           std::uint64_t pictures);

}  // namespace lumi_pack::packing
