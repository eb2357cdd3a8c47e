#include <algorithm>

#include "transform/steps/albumentations/kinds.hpp"
#include "transform/values.hpp"

namespace lumi_pack::transform::albumentations {
namespace {

/// Its numbers are in the picture's own units, whatever its type.
class Normalizing final : public Conversion {
 public:
  explicit Normalizing(const Settings& settings)
      : means_(settings.list("mean", -largest, largest)),
        deviations_(settings.list("std", -largest, largest)) {}

  [[nodiscard]] Traits traits() const override {
    return {"Normalize", false, Effect::converts, Takes::anything};
  }
  [[nodiscard]] DType dtype_after(DType /*dtype*/) const override { return DType::float32; }

  void check(Checker& checker) const override {
    checker.require(std::ranges::count(deviations_, 0) == 0, "std must not be 0");
    checker.leaves_floats();
  }

  // Of too few numbers Albumentations takes the first for every channel.
  void add_arithmetic(std::vector<Arithmetic>& all, DType /*input*/, int channels) const override {
    const auto fitted = [&](const std::vector<double>& numbers) {
      return std::vector<float>(numbers.begin(),
                                numbers.begin() + (std::ssize(numbers) < channels ? 1 : channels));
    };
    all.push_back({Arithmetic::Kind::cast, DType::float32});
    all.push_back({Arithmetic::Kind::subtract, DType::float32, fitted(means_)});
    all.push_back({Arithmetic::Kind::divide, DType::float32, fitted(deviations_)});
  }

 private:
  static constexpr double largest = 1e30;

  std::vector<double> means_;
  std::vector<double> deviations_;
};

}  // namespace

DefinitionPtr normalize(const Settings& settings) { return std::make_shared<Normalizing>(settings); }

}  // namespace lumi_pack::transform::albumentations
