#include <algorithm>
#include <numeric>

#include "transform/steps/albumentations/kinds.hpp"

namespace lumi_pack::transform::albumentations {
namespace {

/// Draws `count` of its lists of steps by their weights, and runs each.
class SomeOf final : public Definition {
 public:
  explicit SomeOf(const Settings& settings)
      : weights_(settings.list("weights", 0, 1, settings.transforms().size())),
        repeats_(settings.flag("replace")),
        keeps_order_(settings.flag("keeps_order")),
        count_(settings.whole(
            "n", 0,
            repeats_ ? most_drawn
                     : static_cast<double>(std::ssize(weights_) - std::ranges::count(weights_, 0)))),
        any_(definitions_of({RandomChoice{settings.transforms(), weights_}}).front()) {
    for (const Transform& branch : settings.transforms()) branches_.push_back(definitions_of(branch));
  }

  [[nodiscard]] Traits traits() const override {
    return {"SomeOf", true, any_->traits().effect, any_->traits().takes};
  }
  void check(Checker& checker) const override { any_->check(checker); }

  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    Shape shape = input;
    for (int i = 0; i < count_; ++i) shape = any_->known_shape(shape);
    return shape;
  }

  void draw(Script& script, io::Random& random) const override {
    std::vector<double> left = weights_;
    std::vector<std::size_t> drawn(count_);
    for (std::size_t& chosen : drawn) {
      double rest = random.uniform() * std::accumulate(left.begin(), left.end(), 0.0);
      for (std::size_t i = 0; i < left.size() && rest >= 0; ++i) {
        if (left[i] > 0) chosen = i;
        rest -= left[i];
      }
      if (!repeats_) left[chosen] = 0;
    }
    if (keeps_order_) std::ranges::sort(drawn);
    for (const std::size_t chosen : drawn) {
      for (const DefinitionPtr& step : branches_[chosen]) step->draw(script, random);
    }
  }

 private:
  static constexpr int most_drawn = 1000;

  std::vector<double> weights_;
  bool repeats_;
  bool keeps_order_;
  int count_;
  DefinitionPtr any_;  // One draw, which has the same traits and rules.
  std::vector<Definitions> branches_;
};

}  // namespace

DefinitionPtr some_of(const Settings& settings) { return std::make_shared<SomeOf>(settings); }

}  // namespace lumi_pack::transform::albumentations
