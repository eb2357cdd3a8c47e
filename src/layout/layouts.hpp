#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "layout/catalog.hpp"
#include "layout/common/folder_view.hpp"

// What a layout implements that shows itself by its names. A table in layouts.cpp names them all.
namespace lumi_pack::layout {

/// What the user asked for.
struct Request {
  std::filesystem::path source;  ///< As it was given, for messages.
  LayoutOptions options;
  std::vector<std::string> classes;  ///< The lines of `options.classes`.
};

/// Why a source seems to have some layout.
struct Evidence {
  std::string sign;         ///< A file that shows it.
  bool or_folders = false;  ///< Whether class folders are as good a reading.
};

/// Both functions get a catalog that has a tree and a listing, in which the dataset may lie at any depth.
struct Layout {
  std::string_view name;
  std::optional<Evidence> (*detect)(const Request& request, const Catalog& catalog);
  /// Fills in the rest. Splits may be empty and in any order. With `--layout` it is called without evidence.
  void (*read)(const Request& request, Catalog& catalog);
};

extern const Layout hdf5_layout;
extern const Layout idx_layout;
extern const Layout imagenet_layout;
extern const Layout yolo_layout;

[[nodiscard]] std::span<const Layout* const> named_layouts();

/// These two stand for the descriptions that propose/ finds.
inline constexpr std::string_view folders_layout_name = "folders";
inline constexpr std::string_view masks_layout_name = "masks";

inline constexpr std::array<std::string_view, 3> usual_splits{"train", "val", "test"};

/// A key that sorts train, val and test first, and then the others by name.
[[nodiscard]] std::pair<std::ptrdiff_t, std::string_view> split_order(std::string_view name);

/// Whether `split_name` gives train, val or test.
[[nodiscard]] bool is_split_name(std::string_view name);

/// Whether this names one of ImageNet's classes, as "n01440764" does.
[[nodiscard]] bool is_wnid(std::string_view name);

/// The split of this name, which is added if it is new. Adding one moves the others.
[[nodiscard]] Split& split_named(std::string_view name, Catalog& catalog);

/// Counts things of one kind for a warning, and remembers the first.
struct Tally {
  std::uint64_t count = 0;
  std::string first;

  void add(std::string_view example, std::uint64_t more = 1);
  /// Adds "WHAT: 3 NOUNs, such as FIRST" if there were any.
  void warn(std::string_view what, std::string_view noun, Catalog& catalog) const;
};

/// It reads the file of classes.
[[nodiscard]] Request request_for(const std::filesystem::path& source, const LayoutOptions& options);

}  // namespace lumi_pack::layout
