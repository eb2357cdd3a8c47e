#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "layout/annotated.hpp"

// Files that label many pictures each, as tables and COCO's do.
namespace lumi_pack::layout {

struct LabelFile {
  std::string name;  ///< In the source or, if it has no entry, on disk.
  std::optional<std::uint32_t> entry;
  std::string own_split;  ///< Set where the files beside it make its split more than "val" or "test".

  /// The folder that its paths start from.
  [[nodiscard]] std::string_view home() const { return entry ? folder_prefix(name) : ""; }
  /// The split that its own name speaks of, or nothing.
  [[nodiscard]] std::string_view split() const;
  /// Both throw DataError past the limit.
  void stream(const Catalog& catalog, std::uint64_t limit_bytes, const io::Sink& sink) const;
  [[nodiscard]] io::Bytes read(const Catalog& catalog, std::uint64_t limit_bytes) const;
  /// Enough of its start to tell what it is.
  [[nodiscard]] std::string head(const Catalog& catalog) const;
};

/// The name in the source that `--labels` means, if it is a file or folder there. Throws UsageError if it is
/// neither that nor a file elsewhere.
[[nodiscard]] std::optional<std::string> labels_in_source(const Request& request, const Catalog& catalog);

/// With `--labels`, that file and those beside it whose names differ only in the split. Otherwise the files
/// of the source that do not belong to one picture. Either way, only those whose names are `wanted`.
[[nodiscard]] std::vector<LabelFile> find_label_files(const Request& request, Clues& clues,
                                                      const Catalog& catalog,
                                                      bool (*wanted)(std::string_view));

/// What a file would label.
struct Claim {
  const LabelFile* file = nullptr;
  int merit = 0;
  std::vector<std::uint32_t> pictures;
};

/// Which to read. Of files that claim the same pictures for one split, that is the one with more merit, and
/// then the one that names its split. Throws a Question for a tie.
[[nodiscard]] std::vector<bool> settle_claims(const std::vector<Claim>& claims, const Request& request,
                                              Catalog& catalog);

}  // namespace lumi_pack::layout
