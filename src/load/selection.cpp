#include "load/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "io/bytes/checksum.hpp"
#include "load/weights.hpp"

namespace lumi_pack::load {
namespace {

// The small parts of a split are cut into this many blocks in all, or into more.
constexpr std::uint64_t small_parts_blocks = 512;

// The ids below `known` that the options ask for, and the weight of each if there are any.
struct Wanted {
  std::vector<std::size_t> ids;
  std::vector<double> weights;
};

Wanted find_wanted(const dataset::Split& split, const LoaderOptions& options, std::size_t known) {
  const std::size_t count = options.subset ? options.subset->size() : split.samples.size();
  if (options.subset && count > INT32_MAX)
    throw UsageError("a subset may have at most 2,147,483,647 samples");
  check_sampling(options, count);
  Wanted wanted;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t id = options.subset ? (*options.subset)[i] : i;
    if (id >= split.samples.size()) {
      throw UsageError(
          fmt::format("the subset has id {}, but {} has {} samples", id, split.name, split.samples.size()));
    }
    if (id >= known) continue;
    wanted.ids.push_back(id);
    if (options.weights) wanted.weights.push_back((*options.weights)[i]);
  }
  if (options.balanced) wanted.weights = balanced_weights(split, wanted.ids);
  return wanted;
}

// Scaled so that no sum overflows. An id that a subset has twice gets both weights.
std::vector<double> weights_by_id(const Wanted& wanted, std::size_t known) {
  std::vector<double> weights(known);
  const double most = std::ranges::max(wanted.weights);
  for (std::size_t i = 0; most > 0 && i < wanted.ids.size(); ++i)
    weights[wanted.ids[i]] += wanted.weights[i] / most;
  return weights;
}

// `left` says how often each id is wanted.
std::vector<Item> list_items(const dataset::Split& split, const Wanted& wanted,
                             std::vector<std::uint32_t> left, bool in_stored_order) {
  std::vector<Item> items;
  items.reserve(wanted.ids.size());
  const auto add = [&](std::uint32_t id) {
    const dataset::Record record = split.samples[id];
    items.push_back({id, --left[id], static_cast<std::uint32_t>(record.size + record.tail_bytes)});
  };
  if (!in_stored_order) {
    std::ranges::for_each(wanted.ids, add);
    return items;
  }
  // In rounds, so that the repeats of an oversampled id do not fill one block.
  for (std::vector<std::uint32_t> ids = split.samples.stored_order(); !ids.empty();) {
    std::erase_if(ids, [&](std::uint32_t id) { return left[id] == 0; });
    std::ranges::for_each(ids, add);
  }
  return items;
}

// A block holds samples of one part. A small part gets small blocks, so that it is in every window and not in
// a few. Of a part that was stored in order, a block is no fair sample, so it gets blocks of one.
void mark_stretches(const dataset::Split& split, std::span<Item> items) {
  std::vector<std::uint64_t> part_bytes(split.parts.size());
  for (const Item& item : items) part_bytes[split.part_of(item.id)] += item.bytes;
  const std::uint64_t total = std::reduce(part_bytes.begin(), part_bytes.end());
  const auto in_use = static_cast<std::uint64_t>(std::ranges::count_if(part_bytes, std::identity()));
  std::uint32_t stretch = 0;
  std::uint64_t filled = 0;
  for (std::size_t i = 1; i < items.size(); ++i) {
    const std::size_t part = split.part_of(items[i].id);
    filled += items[i - 1].bytes;
    const bool is_full =
        part_bytes[part] < total / 4 && filled >= part_bytes[part] * in_use / small_parts_blocks;
    if (is_full || !split.parts[part].shuffled || part != split.part_of(items[i - 1].id)) {
      ++stretch;
      filled = 0;
    }
    items[i].stretch = stretch;
  }
}

Identity identify(const dataset::Split& split, const LoaderOptions& options, const Wanted& wanted) {
  Identity identity{.split = split.name,
                    .dataset = split.identity,
                    .subset = options.subset ? io::checksum(io::bytes_of(wanted.ids)) | 1 : 0,
                    .samples = wanted.ids.size(),
                    .seed = options.seed,
                    .weights = options.balanced ? "balanced" : "",
                    .samples_per_epoch = options.samples_per_epoch.value_or(0),
                    .repeats = options.repeats};
  if (options.weights) identity.weights = fmt::format("{:016x}", io::checksum(io::bytes_of(wanted.weights)));
  return identity;
}

}  // namespace

Selection select(const dataset::Split& split, const LoaderOptions& options, std::size_t known) {
  Shuffle shuffle = options.shuffle;
  if (shuffle == Shuffle::automatic)
    shuffle = split.shuffles || draws_samples(options) ? Shuffle::on : Shuffle::off;

  const Wanted wanted = find_wanted(split, options, known);
  const std::vector<double> weights = wanted.weights.empty() ? wanted.weights : weights_by_id(wanted, known);
  std::vector<std::uint32_t> counts(split.samples.size());
  for (const std::size_t id : wanted.ids) counts[id] = weights.empty() ? counts[id] + 1 : weights[id] > 0;
  Selection selection{.items = list_items(split, wanted, std::move(counts), shuffle != Shuffle::off),
                      .identity = identify(split, options, wanted),
                      .local = shuffle == Shuffle::local};

  // A block is a fair sample only of a split that was stored in a random order.
  if (shuffle == Shuffle::on || selection.local)
    selection.mixing = split.stored_shuffled ? Mixing::blocks : Mixing::samples;
  if (selection.mixing == Mixing::blocks && !split.parts.empty()) mark_stretches(split, selection.items);

  std::string& kind = selection.identity.shuffle;
  kind = shuffle == Shuffle::on ? "on" : shuffle == Shuffle::off ? "off" : "stored";
  // Version 0.1 would shuffle such a split in another way, so it must refuse the state.
  if (selection.mixing == Mixing::blocks && split.name != "train") kind = "blocks";
  if (selection.local) kind = "local";

  if (!options.buckets.empty())
    selection.identity.buckets =
        selection.buckets.emplace(options.buckets, split, selection.items).identity();

  if (!draws_samples(options) || selection.items.empty()) return selection;
  const std::size_t count = wanted.ids.size();
  Sampling& sampling =
      selection.sampling.emplace(Sampling{options.samples_per_epoch.value_or(count), count, options.repeats});
  for (std::size_t i = 0; !weights.empty() && i < selection.items.size(); ++i)
    sampling.weights.push_back(weights[selection.items[i].id]);
  return selection;
}

}  // namespace lumi_pack::load
