#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "layout/catalog.hpp"

namespace lumi_pack::layout {

/// What the devkit, Kaggle's files and Tiny ImageNet's say.
struct ImageNetTables {
  std::map<std::string, std::string, std::less<>>
      wnids;  ///< Of validation pictures, by name less its ending.
  std::map<std::string, std::string, std::less<>> words;  ///< Readable names, by wnid.
  std::string labelled_by;                                ///< The file that gave `wnids`.
};

/// Whether a file of this name gives validation pictures their classes.
[[nodiscard]] bool is_imagenet_table(std::string_view path);

/// Reads all such files in the listing. Throws DataError if one cannot be read, or if two disagree.
[[nodiscard]] ImageNetTables read_imagenet_tables(const Catalog& catalog);

}  // namespace lumi_pack::layout
