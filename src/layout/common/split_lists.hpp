#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "layout/common/label_files.hpp"

namespace lumi_pack::layout {

/// The pictures of a split, as a text file such as "train.txt" names them.
struct SplitList {
  std::string split;
  std::string file;
  std::vector<std::uint32_t> pictures;  ///< In its order, each once.
  std::vector<Problem> problems;        ///< The lines that name none.
};

/// Whether a file is named as such a list is, and for nothing else.
[[nodiscard]] bool is_split_list(std::string_view path);

/// A line names a picture or a folder of them, and more may follow. With a `value`, only the lines that end
/// in it count.
[[nodiscard]] SplitList read_split_list(std::string split, const LabelFile& file, std::string_view value,
                                        const PictureFinder& finder, const Catalog& catalog);

/// The lists that the source has and nothing has read yet: those in folders called `preferred`, if there are
/// any. It adds them to the catalog's label files. Throws a Question if they split the pictures in several
/// ways, and no split is stated. `finder` is called only if a file is named as a list is.
[[nodiscard]] std::vector<SplitList> find_split_lists(const Request& request, std::string_view preferred,
                                                      const std::function<const PictureFinder&()>& finder,
                                                      Catalog& catalog);

}  // namespace lumi_pack::layout
