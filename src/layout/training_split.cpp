#include "layout/training_split.hpp"

#include <string>

#include "io/messages/text.hpp"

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

}  // namespace lumi_pack::layout
