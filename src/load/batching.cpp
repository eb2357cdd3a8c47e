#include "load/batching.hpp"

#include <algorithm>

namespace lumi_pack::load {

Batching::Batching(std::size_t samples, std::size_t consumed, const Rank& rank, const LoaderOptions& options,
                   bool shuffled)
    : batch_size_(options.batch_size) {
  const std::size_t long_ranks = samples % rank.world_size;
  const auto left_of = [&](std::size_t share) { return share - std::min(share, consumed); };
  const std::size_t on_short = left_of(samples / rank.world_size);
  const std::size_t on_long = left_of(samples / rank.world_size + (long_ranks > 0));
  const auto whole_batches = [&](std::size_t count) { return count - count % batch_size_; };

  const bool evens_out = !options.pad.has_value() && !shuffled;
  const bool short_lacks_a_batch = on_short < on_long && on_short % batch_size_ == 0;
  const bool can_share = batch_size_ > 1 && on_short > 0;
  if (evens_out && options.drop_last) {
    samples_ = long_samples_ = whole_batches(on_short);
    return;
  }
  pads_ = evens_out ? short_lacks_a_batch && !can_share : options.pad.value_or(true);
  if (evens_out && short_lacks_a_batch && can_share) early_end_ = on_short - batch_size_ / 2;

  long_samples_ = on_long;
  samples_ = pads_ || rank.rank < long_ranks ? on_long : on_short;
  if (options.drop_last) {
    long_samples_ = whole_batches(long_samples_);
    samples_ = whole_batches(samples_);
  }
}

Batching::Batching(const ListedBatches& listed, std::size_t skipped)
    : batch_size_(listed.ends.empty() ? 1 : listed.ends.front()),
      long_samples_(listed.ends.size() - skipped),
      is_listed_(true),
      listed_ends_(std::span(listed.ends).subspan(skipped)),
      listed_start_(skipped > 0 ? listed.ends[skipped - 1] : 0) {
  samples_ = listed.ids.size() - listed_start_;
}

std::size_t Batching::batches() const {
  if (is_listed_) return listed_ends_.size();
  return ((early_end_ > 0 ? long_samples_ : samples_) + batch_size_ - 1) / batch_size_;
}

std::size_t Batching::end_of_batch(std::size_t handed) const {
  if (is_listed_) return listed_ends_[on_long_rank(handed)] - listed_start_;
  return std::min(handed + batch_size_, handed < early_end_ ? early_end_ : samples_);
}

std::size_t Batching::on_long_rank(std::size_t handed) const {
  if (is_listed_)
    return std::ranges::upper_bound(listed_ends_, listed_start_ + handed) - listed_ends_.begin();
  if (handed < samples_) return handed;
  return std::min(batches() * batch_size_, long_samples_);
}

}  // namespace lumi_pack::load
