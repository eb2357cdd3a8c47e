#pragma once

#include <string>
#include <vector>

#include "layout/annotated.hpp"

// What speaks against a reading. A doubt is a clause for a message, and is empty if there is none. A
// `reading` has no listing, which `catalog` has.
namespace lumi_pack::layout {

/// Whether it has several classes whose names are not those of mere parts, such as "images" or "part_2".
[[nodiscard]] bool has_real_classes(const Catalog& reading);

/// A class that is named as a mere part.
[[nodiscard]] std::string doubt_of_parts(const Catalog& reading);
/// Two classes that differ only in case, spaces or underscores.
[[nodiscard]] std::string doubt_of_spelling(const Catalog& reading);
/// A picture whose name begins with that of one in another class, and which shows the same scene.
[[nodiscard]] std::string doubt_of_scenes(const Catalog& reading, const Catalog& catalog);
/// The name of a held-out split that has none of the training classes, while another has. Or nothing.
[[nodiscard]] std::string split_without_shared_classes(const Catalog& reading);
/// Two pictures of one folder that differ only in their endings.
[[nodiscard]] std::string doubt_of_twins(const archive::Listing& listing);

/// Lists and tables that a reading has not used.
struct Unread {
  std::string doubt;
  bool names_splits = false;        ///< Whether one of them is named for a split.
  std::vector<std::string> splits;  ///< Values for `--split` that would read that one.
  std::string list;                 ///< A plain list of pictures, which may be held out.
  std::string table;                ///< The file that the doubt is about, if it is text.
};
[[nodiscard]] Unread find_unread(const Catalog& reading, Clues& clues, const Catalog& catalog);

}  // namespace lumi_pack::layout
