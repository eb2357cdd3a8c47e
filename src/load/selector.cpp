#include "load/selector.hpp"

#include <algorithm>
#include <mutex>

#include "load/weights.hpp"

namespace lumi_pack::load {
namespace {

Shuffle shuffle_named(std::string_view kind) {
  if (kind == "local") return Shuffle::local;
  return kind == "off" ? Shuffle::off : kind == "stored" ? Shuffle::stored : Shuffle::on;
}

}  // namespace

Selector::Selector(const dataset::Split& split, const LoaderOptions& options)
    : split_(split),
      options_(options),
      seed_(options.seed),
      newest_(select(split, options, split.samples.size())) {}

const Selection& Selector::at(const Position& position) const {
  return older_ && position.round() == older_round_ ? *older_ : newest_;
}

Route Selector::route(const Position& position, int rank, const Leg& leg, bool pad) const {
  const Selection& from = at(position);
  EpochKey key{from.mixing,           seed_,      position.round(),
               position.window_bytes, from.local, from.sampling.has_value()};
  if (from.buckets) key.buckets = from.buckets->numbers();
  const std::vector<Item> drawn =
      from.sampling ? draw_epoch(from.items, *from.sampling, key) : std::vector<Item>();
  return plan_route(from.sampling ? drawn : from.items, key, position.earlier_legs(leg), rank, leg, pad);
}

void Selector::set_seed(std::uint64_t seed) {
  const std::scoped_lock lock(mutex_);
  seed_ = seed;
}

Identity Selector::identity_of(const Selection& selection) const {
  Identity identity = selection.identity;
  identity.seed = seed_;
  return identity;
}

std::string Selector::save(const Position& position) const {
  const std::scoped_lock lock(mutex_);
  return save_state(identity_of(at(position)), position);
}

Position Selector::restore(std::string_view state) {
  const Identity saved = peek_at_state(state);
  const bool state_decides = options_.shuffle == Shuffle::automatic && !draws_samples(options_);
  const auto select_as_saved = [&](std::size_t known) {
    LoaderOptions options = options_;
    if (state_decides) options.shuffle = shuffle_named(saved.shuffle);
    return select(split_, options, known);
  };
  std::optional<Selection> newest;
  if (state_decides && saved.shuffle != newest_.identity.shuffle)
    newest = select_as_saved(split_.samples.size());
  std::optional<Selection> older;
  const auto part = std::ranges::find(split_.parts, saved.dataset, &dataset::Split::Part::identity);
  if (saved.dataset != split_.identity && saved.dataset != 0 && part != split_.parts.end()) {
    older = select_as_saved(part->end);
    older->identity.dataset = saved.dataset;
  }
  Position position = restore_state(identity_of(older ? *older : newest ? *newest : newest_), state);
  if (position.legs.empty()) older.reset();

  const std::scoped_lock lock(mutex_);
  if (newest) newest_ = std::move(*newest);
  older_ = std::move(older);
  older_round_ = position.round();
  return position;
}

}  // namespace lumi_pack::load
