#include "layout/training_split.hpp"

#include <string>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"

namespace lumi_pack::layout {

bool is_training_split(std::string_view name) {
  const std::string lower = io::lower(name);
  for (std::size_t at = lower.find("train"); at != lower.npos; at = lower.find("train", at + 1)) {
    const bool begins_word = at == 0 || name[at] == 'T' || lower[at - 1] < 'a' || lower[at - 1] > 'z';
    // "pretrain" and "segtrain" count, but not "strain", "unconstrained" or "untrained".
    if (begins_word || (lower[at - 1] != 's' && lower.compare(at + 5, 2, "ed") != 0)) return true;
  }
  return false;
}

bool is_held_out(std::string_view name) { return !is_training_split(name) && !split_of_name(name).empty(); }

bool is_shuffled_split(std::string_view name, bool is_only) {
  return is_training_split(name) || (is_only && !is_held_out(name));
}

bool can_name_split(std::string_view name) {
  constexpr std::size_t max_bytes = 200;
  return !name.empty() && name.size() < max_bytes && !name.starts_with('.') &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

}  // namespace lumi_pack::layout
