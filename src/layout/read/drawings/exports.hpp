#pragma once

#include "layout/common/label_files.hpp"
#include "layout/read/drawings/drawings.hpp"

// An *export* is one file with the drawings of many pictures.
namespace lumi_pack::layout {

constexpr std::uint64_t max_export_bytes = std::uint64_t{2} << 30;

struct ExportFormat {
  bool (*wanted)(std::string_view path);
  /// Whether a file that begins so is of this format.
  bool (*begins)(std::string_view head);
  /// Gives each drawing its picture too. Throws a DataError that names the file.
  Drawings (*parse)(const LabelFile& file, io::ByteSpan bytes, const PictureFinder& finder);
};

/// The drawings of the source's exports, or those of `--labels`, in the order of the files. Nothing if it has
/// none. Two exports for the same pictures are a question.
[[nodiscard]] std::optional<Drawings> read_exports(const ExportFormat& format, const Request& request,
                                                   Clues& clues, Catalog& catalog);

}  // namespace lumi_pack::layout
