#include "load/selection.hpp"

#include <fmt/format.h>

#include "io/bytes/checksum.hpp"
#include "load/paged/paged_order.hpp"
#include "load/weights.hpp"
#include "load/whole/whole_order.hpp"

namespace lumi_pack::load {
namespace {

template <class Number>
std::uint64_t hash_of(std::span<const Number> numbers) {
  return io::checksum({reinterpret_cast<const std::uint8_t*>(numbers.data()), numbers.size_bytes()});
}

void check_subset(const dataset::Split& split, std::span<const std::size_t> ids) {
  for (const std::size_t id : ids) {
    if (id < split.size()) continue;
    throw UsageError(
        fmt::format("the subset has id {}, but {} has {} samples", id, split.name, split.size()));
  }
}

// What is left of a subset and its weights without the samples that were appended later.
struct Known {
  std::vector<std::size_t> ids;
  std::vector<double> weights;
};

void leave_out_later(Wanted& wanted, Known& kept) {
  if (!wanted.subset) {
    if (!wanted.weights.empty()) wanted.weights = wanted.weights.first(wanted.known);
    return;
  }
  for (std::size_t i = 0; i < wanted.count(); ++i) {
    if (wanted.id(i) >= wanted.known) continue;
    kept.ids.push_back(wanted.id(i));
    if (!wanted.weights.empty()) kept.weights.push_back(wanted.weights[i]);
  }
  wanted.subset = kept.ids;
  wanted.weights = kept.weights;
}

Identity identify(const Wanted& wanted, const LoaderOptions& options, Shuffle shuffle) {
  const dataset::Split& split = *wanted.split;
  Identity identity{.split = split.name,
                    .dataset = split.identity,
                    .subset = wanted.subset ? hash_of(*wanted.subset) | 1 : 0,
                    .samples = wanted.count(),
                    .seed = options.seed,
                    .weights = options.balanced ? "balanced" : "",
                    .samples_per_epoch = options.samples_per_epoch.value_or(0),
                    .repeats = options.repeats,
                    .buckets = wanted.buckets ? wanted.buckets->identity() : 0};
  if (options.weights) identity.weights = fmt::format("{:016x}", hash_of(wanted.weights));

  identity.shuffle = shuffle == Shuffle::on ? "on" : shuffle == Shuffle::off ? "off" : "stored";
  // Version 0.1 would shuffle such a split in another way, so it must refuse the state.
  if (wanted.mixing == Mixing::blocks && split.name != "train") identity.shuffle = "blocks";
  if (wanted.local) identity.shuffle = "local";
  return identity;
}

}  // namespace

Selection select(const std::shared_ptr<const dataset::Split>& split, const LoaderOptions& options,
                 std::size_t known, bool in_pages) {
  Shuffle shuffle = options.shuffle;
  if (shuffle == Shuffle::automatic)
    shuffle = split->shuffles || draws_samples(options) ? Shuffle::on : Shuffle::off;

  check_sampling(options, options.subset ? options.subset->size() : split->size(), in_pages);
  Wanted wanted{.split = split,
                .known = known,
                .balanced = options.balanced,
                .draws = draws_samples(options),
                .repeats = options.repeats,
                .in_stored_order = shuffle != Shuffle::off,
                .local = shuffle == Shuffle::local};
  if (options.subset) check_subset(*split, wanted.subset.emplace(*options.subset));
  if (options.weights) wanted.weights = *options.weights;
  Known kept;
  if (known < split->size()) leave_out_later(wanted, kept);
  wanted.samples = options.samples_per_epoch.value_or(wanted.count());
  // A block is a fair sample only of a split that was stored in a random order.
  if (shuffle == Shuffle::on || wanted.local)
    wanted.mixing = split->stored_shuffled ? Mixing::blocks : Mixing::samples;
  if (!options.buckets.empty()) wanted.buckets = std::make_shared<Buckets>(options.buckets);

  Selection selection{in_pages ? paged_order(wanted) : whole_order(wanted), wanted.mixing,
                      identify(wanted, options, shuffle), wanted.buckets};
  selection.identity.order_version = in_pages ? paged_order_version : whole_order_version;
  return selection;
}

}  // namespace lumi_pack::load
