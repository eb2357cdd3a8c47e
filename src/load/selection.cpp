#include "load/selection.hpp"

#include <fmt/format.h>

#include "io/checksum.hpp"
#include "layout/training_split.hpp"

namespace lumi_pack::load {
namespace {

// How often the options ask for each id.
std::vector<std::uint32_t> count_ids(const dataset::Split& split, const LoaderOptions& options) {
  std::vector<std::uint32_t> counts(split.samples.size(), options.subset ? 0 : 1);
  if (!options.subset) return counts;
  if (options.subset->size() > INT32_MAX) throw UsageError("a subset may have at most 2,147,483,647 samples");
  for (const std::size_t id : *options.subset) {
    if (id >= counts.size()) {
      throw UsageError(
          fmt::format("the subset has id {}, but {} has {} samples", id, split.name, counts.size()));
    }
    ++counts[id];
  }
  return counts;
}

}  // namespace

Selection select(const dataset::Split& split, const LoaderOptions& options) {
  Shuffle shuffle = options.shuffle;
  if (shuffle == Shuffle::automatic)
    shuffle = layout::is_training_split(split.name) ? Shuffle::on : Shuffle::off;

  Selection selection;
  std::vector<std::uint32_t> left = count_ids(split, options);
  const auto add = [&](std::uint32_t id) {
    const dataset::Record record = split.samples[id];
    selection.items.push_back({id, --left[id], static_cast<std::uint32_t>(record.size + record.tail_bytes)});
  };
  selection.items.reserve(options.subset ? options.subset->size() : left.size());
  if (shuffle != Shuffle::off) {
    // In rounds, so that the repeats of an oversampled id do not fill one block.
    for (std::vector<std::uint32_t> ids = split.samples.stored_order(); !ids.empty();) {
      std::erase_if(ids, [&](std::uint32_t id) { return left[id] == 0; });
      for (const std::uint32_t id : ids) add(id);
    }
  } else if (options.subset) {
    for (const std::size_t id : *options.subset) add(id);
  } else {
    for (std::uint32_t id = 0; id < left.size(); ++id) add(id);
  }

  // A block is a fair sample only of a split that was stored in a random order.
  if (shuffle == Shuffle::on) selection.mixing = split.stored_shuffled ? Mixing::blocks : Mixing::samples;
  const char* kind = shuffle == Shuffle::on ? "on" : shuffle == Shuffle::off ? "off" : "stored";
  // Version 0.1 would shuffle such a split in another way, so it must refuse the state.
  if (selection.mixing == Mixing::blocks && split.name != "train") kind = "blocks";
  selection.identity = {split.name, split.identity, 0, selection.items.size(), options.seed, kind};
  if (options.subset) selection.identity.subset = io::checksum(io::bytes_of(*options.subset)) | 1;
  return selection;
}

}  // namespace lumi_pack::load
