#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "layout/catalog.hpp"
#include "layout/common/text_file.hpp"

namespace lumi_pack::layout {

/// What a dataset's YAML file or Darknet's .data file says. Paths are as written, but with forward slashes.
struct YoloSettings {
  std::string file;
  std::string base;                                        ///< The YAML's `path`.
  std::map<std::string, std::vector<std::string>> splits;  ///< The folders and lists of each.
  std::string names_file;                                  ///< Darknet's `names`.
  int class_count = 0;                                     ///< 0 if not given.
  Schema schema;                                           ///< Its classes and mode.
  ObjectsFormat objects;                                   ///< Its keypoints.
};

/// Whether the name ends as such a file's does.
[[nodiscard]] bool has_settings_ending(std::string_view path);

/// Whether `source` is a file with such a name.
[[nodiscard]] bool is_yolo_settings(const std::filesystem::path& source);

/// Nothing if the file is about something else, such as a model. Throws DataError if it cannot be read.
[[nodiscard]] std::optional<YoloSettings> parse_settings(const TextFile& file);

/// The same for a file that the user named, which must describe a dataset.
[[nodiscard]] YoloSettings load_settings(const std::filesystem::path& path);

/// The folder that holds the pictures and labels which such a file describes: its own, unless it points to
/// others that exist.
[[nodiscard]] std::filesystem::path yolo_root(const std::filesystem::path& path);

}  // namespace lumi_pack::layout
