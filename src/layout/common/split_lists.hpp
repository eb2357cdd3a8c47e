#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "layout/annotated.hpp"

namespace lumi_pack::layout {

/// A text file such as "train.txt", which names the pictures of a split.
struct SplitList {
  std::string split;
  std::uint32_t file = 0;
  std::vector<std::uint32_t> pictures;  ///< In its order, each once.
  std::vector<Problem> problems;        ///< The lines that name none.
};

/// Whether a file is named as such a list is.
[[nodiscard]] bool is_split_list(std::string_view path);

/// The lists in the folders called `preferred` if there are any, and else those in the shallowest folder with
/// any.
[[nodiscard]] std::vector<SplitList> find_split_lists(const Catalog& catalog, Clues& clues,
                                                      std::string_view preferred = {});

}  // namespace lumi_pack::layout
