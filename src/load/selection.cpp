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

template <class Value>
Lent<Value> lend(std::vector<Value> values) {
  const auto owner = std::make_shared<const std::vector<Value>>(std::move(values));
  return {*owner, owner};
}

template <class Value>
std::span<const Value> borrow(const Lent<Value>& lent, Wanted& wanted) {
  wanted.owners.push_back(lent.owner);
  return lent.values;
}

// Takes the samples that were appended later out of the subset and the weights.
void leave_out_later(Wanted& wanted) {
  if (!wanted.subset) {
    if (!wanted.weights.empty()) wanted.weights = wanted.weights.first(wanted.known);
    return;
  }
  std::vector<std::size_t> ids;
  std::vector<double> weights;
  for (std::size_t i = 0; i < wanted.count(); ++i) {
    if (wanted.id(i) >= wanted.known) continue;
    ids.push_back(wanted.id(i));
    if (!wanted.weights.empty()) weights.push_back(wanted.weights[i]);
  }
  wanted.subset = borrow(lend(std::move(ids)), wanted);
  wanted.weights = borrow(lend(std::move(weights)), wanted);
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
  if (options.lent_weights) identity.weights = fmt::format("{:016x}", hash_of(wanted.weights));

  identity.shuffle = shuffle == Shuffle::on ? "on" : shuffle == Shuffle::off ? "off" : "stored";
  // Version 0.1 would shuffle such a split in another way, so it must refuse the state.
  if (wanted.mixing == Mixing::blocks && split.name != "train") identity.shuffle = "blocks";
  if (wanted.local) identity.shuffle = "local";
  return identity;
}

}  // namespace

LoaderOptions with_lent_lists(LoaderOptions options) {
  if ((options.subset && options.lent_subset) || (options.weights && options.lent_weights))
    throw UsageError("give a subset or weights either as a vector or lent, not both");
  if (options.subset) options.lent_subset = lend(std::move(*options.subset));
  if (options.weights) options.lent_weights = lend(std::move(*options.weights));
  options.subset.reset();
  options.weights.reset();
  return options;
}

Selection select(const std::shared_ptr<const dataset::Split>& split, LoaderOptions options, std::size_t known,
                 bool in_pages) {
  options = with_lent_lists(std::move(options));
  Shuffle shuffle = options.shuffle;
  if (shuffle == Shuffle::automatic)
    shuffle = split->shuffles || draws_samples(options) ? Shuffle::on : Shuffle::off;

  check_sampling(options, options.lent_subset ? options.lent_subset->values.size() : split->size(), in_pages);
  Wanted wanted{.split = split,
                .known = known,
                .balanced = options.balanced,
                .draws = draws_samples(options),
                .repeats = options.repeats,
                .in_stored_order = shuffle != Shuffle::off,
                .local = shuffle == Shuffle::local};
  if (options.lent_subset) check_subset(*split, wanted.subset.emplace(borrow(*options.lent_subset, wanted)));
  if (options.lent_weights) wanted.weights = borrow(*options.lent_weights, wanted);
  if (known < split->size()) leave_out_later(wanted);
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
