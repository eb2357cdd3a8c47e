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

bool is_paged(const dataset::Split& split) { return split.size() > most_whole_samples; }

}  // namespace

Selector::Selector(std::shared_ptr<const dataset::Split> split, const LoaderOptions& options)
    : split_(std::move(split)),
      options_(with_lent_lists(options)),
      seed_(options.seed),
      newest_(select(split_, options_, split_->size(), is_paged(*split_))) {}

const Selection& Selector::at(const Position& position) const {
  return older_ && position.round() == older_round_ ? *older_ : newest_;
}

std::unique_ptr<Way> Selector::way(const Position& position, int rank, const Leg& leg, bool pad) const {
  const std::span<const Leg> earlier = position.earlier_legs(leg);
  return at(position).order->way(
      {seed_, position.round(), position.window_bytes, {earlier.begin(), earlier.end()}, leg, rank, pad});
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
  const auto select_as_saved = [&](std::size_t known, bool in_pages) {
    LoaderOptions options = options_;
    if (state_decides) options.shuffle = shuffle_named(saved.shuffle);
    return select(split_, options, known, in_pages);
  };
  std::optional<Selection> newest;
  if (state_decides && saved.shuffle != newest_.identity.shuffle)
    newest = select_as_saved(split_->size(), is_paged(*split_));
  std::optional<Selection> older;
  const auto part = std::ranges::find(split_->parts, saved.dataset, &dataset::Split::Part::identity);
  const bool in_pages = saved.order_version >= paged_order_version;
  const bool is_before_append =
      saved.dataset != split_->identity && saved.dataset != 0 && part != split_->parts.end();
  if (is_before_append) {
    older = select_as_saved(part->end, in_pages);
    older->identity.dataset = saved.dataset;
  } else if (saved.dataset == split_->identity && in_pages != is_paged(*split_)) {
    older = select_as_saved(split_->size(), in_pages);
  }
  Position position = restore_state(identity_of(older ? *older : newest ? *newest : newest_), state);
  if (is_before_append && position.legs.empty()) older.reset();

  const std::scoped_lock lock(mutex_);
  if (newest) newest_ = std::move(*newest);
  older_ = std::move(older);
  older_round_ = position.round();
  return position;
}

}  // namespace lumi_pack::load
