#include "load/weights.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/messages/text.hpp"

namespace lumi_pack::load {
namespace {

// Unless it is planned in pages, every rank lists a whole epoch in memory, at 16 bytes a sample.
constexpr std::size_t max_epoch_samples = std::size_t{1} << 28;
constexpr std::size_t max_paged_epoch_samples = std::size_t{1} << 48;

void check_weights(std::span<const double> weights, std::size_t count) {
  if (weights.size() != count) {
    throw UsageError(fmt::format("there are {} for {}; give one for each sample, not for each class",
                                 io::count_text(weights.size(), "weight"), io::count_text(count, "sample")));
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (std::isfinite(weights[i]) && weights[i] >= 0) continue;
    throw UsageError(
        fmt::format("weight {} is {}, but a weight is a finite number from 0 up", i, weights[i]));
  }
  if (std::ranges::none_of(weights, [](double weight) { return weight > 0; }))
    throw UsageError("all weights are 0, so no sample can be drawn");
}

}  // namespace

bool draws_samples(const LoaderOptions& options) {
  return options.lent_weights || options.balanced || options.samples_per_epoch || options.repeats != 1;
}

void check_sampling(const LoaderOptions& options, std::size_t count, bool in_pages) {
  if (!in_pages && count > INT32_MAX) throw UsageError("a subset may have at most 2,147,483,647 samples");
  if (!draws_samples(options)) return;
  if (options.shuffle != Shuffle::automatic && options.shuffle != Shuffle::on) {
    throw UsageError(
        "weights, samples_per_epoch and repeats draw new samples in each epoch, so they need the usual "
        "shuffle; for a fixed choice of samples, use a subset");
  }
  if (count == 0) throw UsageError("there is no sample to draw");
  const std::size_t most = std::max(count, in_pages ? max_paged_epoch_samples : max_epoch_samples);
  const std::size_t samples = options.samples_per_epoch.value_or(count);
  if (samples < 1 || samples > most)
    throw UsageError(fmt::format("samples_per_epoch must be from 1 to {}", io::count_text(most)));
  if (options.repeats < 1 || options.repeats > samples)
    throw UsageError(
        fmt::format("repeats must be from 1 to the {} of an epoch", io::count_text(samples, "sample")));
  if (options.lent_weights && options.balanced) throw UsageError("give either weights or balanced, not both");
  if (options.lent_weights) check_weights(options.lent_weights->values, count);
}

void ClassSizes::add_class(std::uint64_t id, std::int32_t label) {
  if (label < 0) {
    throw UsageError(
        fmt::format("balanced weights need one class for each sample, and {} has none; give a weight for "
                    "each sample instead",
                    split_.row_of(id).name()));
  }
  sizes_.resize(label + std::size_t{1});
}

std::vector<double> ClassSizes::weights() const {
  std::vector<double> weights = sizes_;
  for (double& weight : weights) weight = weight > 0 ? 1 / weight : 0;
  return weights;
}

}  // namespace lumi_pack::load
