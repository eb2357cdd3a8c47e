#include "load/paged/number_set.hpp"

#include <algorithm>
#include <bit>

namespace lumi_pack::load {

std::uint32_t NumberSet::add_line() {
  lines_.emplace_back();
  return lines_.size() - 1;
}

void NumberSet::seal() {
  before_.assign(line_of_.size() + 1, 0);
  for (std::size_t run = 0; run < line_of_.size(); ++run) {
    before_[run + 1] = before_[run];
    for (const std::uint64_t word : lines_[line_of_[run]]) before_[run + 1] += std::popcount(word);
  }
}

std::uint64_t NumberSet::count_below(std::uint64_t number) const {
  const Line& line = line_with(number);
  const std::size_t last = number % line_bits / word_bits;
  std::uint64_t count = before_[number / line_bits];
  for (std::size_t word = 0; word < last; ++word) count += std::popcount(line[word]);
  return count + std::popcount(line[last] & ((std::uint64_t{1} << (number % word_bits)) - 1));
}

std::uint64_t NumberSet::nth(std::uint64_t count) const {
  const std::uint64_t run = std::ranges::upper_bound(before_, count) - before_.begin() - 1;
  const Line& line = lines_[line_of_[run]];
  int left = static_cast<int>(count - before_[run]);
  std::size_t word = 0;
  while (left >= std::popcount(line[word])) left -= std::popcount(line[word++]);
  std::uint64_t bits = line[word];
  for (; left > 0; --left) bits &= bits - 1;
  return run * line_bits + word * word_bits + std::countr_zero(bits);
}

}  // namespace lumi_pack::load
