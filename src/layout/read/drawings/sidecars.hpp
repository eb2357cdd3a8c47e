#pragma once

#include "layout/read/drawings/drawings.hpp"

// A *sidecar* is a file that is about one picture, and is usually named after it.
namespace lumi_pack::layout {

struct Sidecar {
  Drawing drawing;
  bool is_telling = true;  ///< Whether it shows the format, as an empty file does not.
};

struct SidecarFormat {
  std::string_view layout;
  bool (*wanted)(std::string_view path);
  /// Nothing for a file of another kind. It may throw TextError, or DataError with the bare cause.
  std::optional<Sidecar> (*parse)(const std::string& name, io::ByteSpan bytes);
  std::uint64_t max_bytes;
  bool names_its_picture = false;  ///< If not, a file that is named after no picture tells nothing.
};

/// The drawings of all such files, in the order of their pictures, which it has found. Nothing unless a few
/// files that it tries show the format.
[[nodiscard]] std::optional<Drawings> read_sidecars(const SidecarFormat& format, const Request& request,
                                                    Clues& clues, Catalog& catalog);

/// The picture of the sidecar at `path`, in which it may be `written`.
[[nodiscard]] PictureFinder::Match picture_of_sidecar(const std::string& path, std::string_view written,
                                                      const PictureFinder& finder);

/// Up to 20 of these, from all over the list.
[[nodiscard]] std::vector<std::uint32_t> few_of(const std::vector<std::uint32_t>& entries);

}  // namespace lumi_pack::layout
