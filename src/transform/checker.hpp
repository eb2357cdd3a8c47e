#pragma once

#include <array>
#include <string>
#include <string_view>
#include "lumi_pack/transforms.hpp"

namespace lumi_pack::transform {

class Definition;

/// Goes through the steps of a transform in order. Whatever fails is a UsageError that names the step.
class Checker {
 public:
  static constexpr int max_side = 65'535;
  static constexpr double max_number = 1e6;

  /// For 8-bit photos.
  Checker() = default;
  /// For deep pictures, which `pictures` describes.
  explicit Checker(std::string pictures) : pictures_(std::move(pictures)), minds_order_(false) {}
  /// It refuses only what no picture could take.
  [[nodiscard]] static Checker for_any_picture() { return Checker(""); }

  /// Checks the step's place after the steps so far, and then its arguments.
  void check(const Definition& step);

  void require(bool holds, std::string_view rule) const;
  void between(std::string_view what, double value, double low, double high) const;
  /// A pair (least, most) of such values.
  void range(std::string_view what, const std::array<double, 2>& ends, double low = -max_number,
             double high = max_number) const;
  /// A width of 0 means a square.
  void sizes(int height, int width) const;
  void fill(const std::array<int, 3>& colour) const;
  /// Of a step that warps.
  void sampling(Interpolation interpolation, const std::array<int, 3>& colour) const;

  /// Refuses the step unless no other comes before it or holds it.
  void first() const { require(steps_ == 1, "must be the first step, and cannot stand inside another"); }

  /// Says that the values are no longer 8-bit pixels after this step.
  void leaves_floats() { converter_ = name_; }

 private:
  std::string pictures_;
  bool minds_order_ = true;
  std::string_view name_;
  std::string_view converter_;
  int steps_ = 0;
};

}  // namespace lumi_pack::transform
