#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace lumi_pack::load {

/// A set of numbers below a bound. It takes a bit for each number where it has any, and little elsewhere.
class NumberSet {
 public:
  explicit NumberSet(std::uint64_t bound) : line_of_(bound / line_bits + 1), lines_(1) {}

  /// Returns whether it is new.
  bool insert(std::uint64_t number) {
    std::uint32_t& line = line_of_[number / line_bits];
    if (line == 0) line = add_line();
    std::uint64_t& word = lines_[line][number % line_bits / word_bits];
    const std::uint64_t old = word;
    word |= std::uint64_t{1} << (number % word_bits);
    return word != old;
  }
  [[nodiscard]] bool contains(std::uint64_t number) const {
    return ((line_with(number)[number % line_bits / word_bits] >> (number % word_bits)) & 1) != 0;
  }

  /// Call it after the last `insert`, and before the rest.
  void seal();
  [[nodiscard]] std::uint64_t size() const { return before_.back(); }
  /// `number` may be the bound.
  [[nodiscard]] std::uint64_t count_below(std::uint64_t number) const;
  /// The one that has `count` below it.
  [[nodiscard]] std::uint64_t nth(std::uint64_t count) const;

 private:
  static constexpr std::uint64_t word_bits = 64;
  static constexpr std::uint64_t line_bits = 512;
  using Line = std::array<std::uint64_t, line_bits / word_bits>;

  std::uint32_t add_line();
  [[nodiscard]] const Line& line_with(std::uint64_t number) const {
    return lines_[line_of_[number / line_bits]];
  }

  std::vector<std::uint32_t> line_of_;  ///< For each run of `line_bits` numbers.
  std::vector<Line> lines_;             ///< The first stays empty.
  std::vector<std::uint64_t> before_;   ///< How many it has before each run, and then in all.
};

}  // namespace lumi_pack::load
