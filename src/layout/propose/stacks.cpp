#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/propose/folders.hpp"

namespace lumi_pack::layout {
namespace {

// Such as "B02", "B8A", "ch1" and radar's "VV".
bool is_band_word(std::string_view text) {
  std::string word = io::lower(text);
  if (is_one_of(word, {"vv", "vh", "hh", "hv"})) return true;
  if (word.ends_with("8a")) word.pop_back();
  const std::size_t digit = word.find_first_of("0123456789");
  return digit != std::string::npos && is_digits(word.substr(digit)) &&
         is_one_of(word.substr(0, digit), {"b", "band", "c", "ch", "channel", "w"});
}

/// A pattern, parted at its last word that names a band.
struct Stack {
  std::string before;
  std::string after;
  std::vector<std::string> bands;  ///< Empty if it has no such word.
  std::string whole;
};

Stack stack_of(const std::string& item) {
  const std::string pattern = item.substr(item.find('=') + 1);
  Stack found{.whole = item};
  for (std::size_t start = 0, end = 0; start < pattern.size(); start = end + 1) {
    end = std::min(pattern.find_first_of("/_-.", start), pattern.size());
    if (const std::string word = pattern.substr(start, end - start); is_band_word(word))
      found = {pattern.substr(0, start), pattern.substr(end), {word}, item};
  }
  return found;
}

}  // namespace

Match with_bands_stacked(const Match& match) {
  std::vector<Stack> stacks;
  for (const std::string& item : match) {
    Stack own = stack_of(item);
    const auto same = std::ranges::find_if(stacks, [&](const Stack& other) {
      return !own.bands.empty() && !other.bands.empty() && other.before == own.before &&
             other.after == own.after;
    });
    if (same == stacks.end()) {
      stacks.push_back(std::move(own));
    } else {
      same->bands.push_back(own.bands[0]);
    }
  }
  if (stacks.size() == match.size()) return {};
  Match stacked;
  for (const Stack& stack : stacks) {
    if (stack.bands.size() < 2) {
      stacked.push_back(stack.whole);
      continue;
    }
    const std::string field = stacked.empty() ? "image" : fmt::format("image{}", stacked.size() + 1);
    stacked.push_back(
        fmt::format("{}={}{}{}", field, stack.before, choice_pattern("band", stack.bands), stack.after));
  }
  return stacked;
}

}  // namespace lumi_pack::layout
