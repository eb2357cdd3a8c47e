#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/threads/fork_safe_mutex.hpp"
#include "load/selection.hpp"

namespace lumi_pack::load {

/// Knows what each epoch draws from. That is what the options say, except that a restored state brings its
/// own shuffle, and that an epoch which began before an append ends with the samples and the planner that it
/// began with. One thread at a time uses it, and any thread may call `save` meanwhile.
class Selector {
 public:
  /// Throws as `select` does.
  Selector(std::shared_ptr<const dataset::Split> split, const LoaderOptions& options);

  /// For an epoch that begins now.
  [[nodiscard]] const Selection& newest() const { return newest_; }
  [[nodiscard]] const Selection& at(const Position& position) const;
  /// For the epoch of `position`.
  [[nodiscard]] std::unique_ptr<Way> way(const Position& position, int rank, const Leg& leg, bool pad) const;

  void set_seed(std::uint64_t seed);
  [[nodiscard]] std::string save(const Position& position) const;
  /// Throws UsageError, and changes nothing, if the state is from another loader.
  [[nodiscard]] Position restore(std::string_view state);

 private:
  [[nodiscard]] Identity identity_of(const Selection& selection) const;

  std::shared_ptr<const dataset::Split> split_;
  const LoaderOptions options_;
  std::uint64_t seed_;
  Selection newest_;
  std::optional<Selection> older_;
  std::uint64_t older_round_ = 0;
  mutable io::ForkSafeMutex mutex_;
};

}  // namespace lumi_pack::load
