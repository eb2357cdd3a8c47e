#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "layout/catalog.hpp"
#include "layout/folder.hpp"

// What a layout implements. The table in catalog.cpp names them all.
namespace lumi_pack::layout {

/// What the user asked for.
struct Request {
  std::filesystem::path source;
  LayoutOptions options;
  std::vector<std::string> classes;  ///< The lines of `options.classes`.
};

struct Layout {
  std::string_view name;
  /// What shows that a dataset of this layout starts right at `root`, or nothing.
  std::string (*evidence)(const Folder& root, const Catalog& catalog);
  /// Gives `catalog`, which has a tree and a listing, all the rest. Splits may be empty and in any order.
  void (*read)(const Folder& root, const Request& request, Catalog& catalog);
};

/// Whether `split_name` gives train, val or test.
[[nodiscard]] bool is_split_name(std::string_view name);

extern const Layout folders_layout;

}  // namespace lumi_pack::layout
