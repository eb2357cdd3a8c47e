#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "archive/tree.hpp"

namespace lumi_pack::layout {

/// Files that may be one sample, since their names share a *key*, as "a/7.jpg" and "b/7_mask.png" share "7".
struct Kin {
  struct File {
    std::uint32_t entry = 0;
    std::string_view key;  ///< As a piece of its own path. It is the folder's name if the file's has none.
  };
  std::vector<File> files;  ///< In the listing's order.
};

/// The kin of a few pictures from all over the source, or of `only`. It takes one pass over the names.
[[nodiscard]] std::vector<Kin> find_kin(const archive::Listing& listing, std::optional<std::uint32_t> only);

}  // namespace lumi_pack::layout
