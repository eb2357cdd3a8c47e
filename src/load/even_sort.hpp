#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

namespace lumi_pack::load {

/// Sorts by `number_of`, and equal numbers by `tie_of`. It deals the items into bins by number, and sorts
/// each bin. So numbers that are spread evenly take linear time, and others no longer than `std::sort` takes.
template <class Item, class NumberOf, class TieOf>
void even_sort(std::vector<Item>& items, const NumberOf& number_of, const TieOf& tie_of) {
  constexpr std::size_t items_per_bin = 2;
  if (items.size() < 2) return;
  const auto [first, last] = std::ranges::minmax_element(items, {}, number_of);
  const std::uint64_t least = std::invoke(number_of, *first);
  const std::uint64_t range = std::invoke(number_of, *last) - least;
  const int shift = std::min<int>(std::bit_width(range / (items.size() / items_per_bin)), 63);
  const auto bin_of = [&](const Item& item) { return (std::invoke(number_of, item) - least) >> shift; };

  std::vector<std::uint32_t> next((range >> shift) + 2);
  for (const Item& item : items) ++next[bin_of(item) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Item> dealt(items.size());
  for (const Item& item : items) dealt[next[bin_of(item)]++] = item;

  const auto key = [&](const Item& item) {
    return std::pair(std::invoke(number_of, item), std::invoke(tie_of, item));
  };
  std::uint32_t begin = 0;
  for (const std::uint32_t end : next) {
    if (end > begin + 1) std::ranges::sort(std::span(dealt).subspan(begin, end - begin), {}, key);
    begin = end;
  }
  items.swap(dealt);
}

}  // namespace lumi_pack::load
