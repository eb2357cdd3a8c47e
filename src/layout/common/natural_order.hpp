#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>

namespace lumi_pack::layout {

/// The text with each run of digits padded, so that "class2" sorts before "class10".
[[nodiscard]] inline std::string natural_key(std::string_view name) {
  constexpr std::string_view digits = "0123456789";
  std::string key;
  while (!name.empty()) {
    const std::size_t start = std::min(name.find_first_of(digits), name.size());
    const std::size_t end = std::min(name.find_first_not_of(digits, start), name.size());
    key += name.substr(0, start);
    if (end > start) key += fmt::format("{:0>20}", name.substr(start, end - start));
    name.remove_prefix(end);
  }
  return key;
}

}  // namespace lumi_pack::layout
