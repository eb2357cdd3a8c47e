#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "layout/propose/folders.hpp"

namespace lumi_pack::layout {

/// A description in which several files are one sample: a picture with its mask, its sidecars or more
/// pictures.
struct Pairing {
  Match match;
  std::string sign;               ///< Two such files, for a message.
  std::uint64_t files = 0;        ///< How many of the source it accounts for.
  std::uint64_t masks = 0;        ///< How many samples have one.
  std::uint64_t passed_over = 0;  ///< Masks of instances and visualisations, which come with the plain ones.
  bool is_evident = false;        ///< Whether it speaks against reading each picture by itself.
  bool is_plain_masks =
      false;                ///< Whether it is pictures with one kind of mask, and nothing speaks against it.
  bool is_variant = false;  ///< Whether it only reads the files of another in another way.
};

struct PairingWishes {
  bool wants_masks = false;   ///< Whether a name is enough to make a file a mask.
  std::string masks;          ///< A mask, or a folder of them with its "/", that the user has named.
  bool only_evident = false;  ///< It saves the time that the others take.
  std::vector<std::uint32_t> read_files;  ///< Sorted. Annotations, which are no sidecars.
};

/// Those that account for most come first.
[[nodiscard]] std::vector<Pairing> find_pairings(const PairingWishes& wishes, const Catalog& catalog);

}  // namespace lumi_pack::layout
