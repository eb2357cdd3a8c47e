#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "lumi_pack/schema.hpp"

namespace lumi_pack {

struct SplitInfo {
  std::string name;
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;  ///< Of the samples as stored.
  std::uint64_t shards = 0;
  std::uint64_t unusable = 0;    ///< Pictures that are stored but have no id.
  std::uint64_t unlabelled = 0;  ///< Samples with label -1; for detection, backgrounds.
  std::uint64_t objects = 0;
};

struct Info {
  int format_version = 0;
  std::string format;
  std::string identity;  ///< A hash of the shards' digests.
  Schema schema;
  std::vector<SplitInfo> splits;
  std::uint64_t other_files = 0;     ///< Stored files that are no sample, such as label files.
  std::uint64_t unstored_files = 0;  ///< Of the source, which could not be read when it was packed.
  std::uint64_t bytes = 0;           ///< Of all shards.
  bool originals = true;  ///< False if the pictures were resized, encoded anew, or taken from an HDF5 array.
};

/// Describes a pack from its manifest alone.
[[nodiscard]] Info info(const std::filesystem::path& path);

/// As `lumi-pack info --json` prints it.
[[nodiscard]] std::string to_json(const Info& info);

/// A table of the splits, for people.
[[nodiscard]] std::string to_text(const Info& info);

/// The release of this library, such as "0.1.0".
[[nodiscard]] const char* version();

}  // namespace lumi_pack
