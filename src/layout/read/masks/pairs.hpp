#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "archive/tree.hpp"
#include "layout/common/name_words.hpp"

namespace lumi_pack::layout {

/// Files whose paths all differ from those of their pictures in the same way, such as by a folder "masks".
struct MaskKind {
  Words words;                                   ///< What their paths have that the pictures' lack.
  std::map<std::uint32_t, std::uint32_t> masks;  ///< By picture.
};

/// Pairs pictures by name with the files whose folders or names speak of masks, and with those in any folder
/// called `also_in`. It looks at no content. The kinds come largest first.
[[nodiscard]] std::vector<MaskKind> find_mask_kinds(const archive::Listing& listing,
                                                    std::string_view also_in = {});

}  // namespace lumi_pack::layout
