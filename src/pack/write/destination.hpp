#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "pack/plan/sharding.hpp"

namespace lumi_pack::packing {

/// DEST holds a pack that may not be overwritten.
class Occupied : public UsageError {
 public:
  using UsageError::UsageError;
};

/// The folder DEST, and the steps by which a new pack takes it over. Any step may be repeated after a
/// kill, and several processes may take it at once.
class Destination {
 public:
  Destination(std::filesystem::path folder, bool overwrite)
      : folder_(std::move(folder)), overwrite_(overwrite) {}

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  /// Its name holds the stamp, so whatever is finished in it belongs to this work.
  [[nodiscard]] std::filesystem::path build_folder(const Work& work) const;
  /// Where the tasks of one command share a listing.
  [[nodiscard]] std::filesystem::path listing_file(std::uint64_t command_key) const;

  /// The manifest of the pack that is there, if it can be read.
  [[nodiscard]] std::optional<dataset::Manifest> current() const;
  /// The same, if that pack has the same plan, and is newer than all of the source.
  [[nodiscard]] std::optional<dataset::Manifest> current_for(const Work& work) const;

  /// Throws UsageError if there is a pack that may not be overwritten.
  void require_vacant() const;
  /// Also if a file that lumi-pack did not write has one of these names.
  void require_room_for(const std::vector<std::string>& names) const;

  /// Makes the build folder, and removes those of other work.
  void begin(const Work& work) const;
  /// The one rename.
  void commit(const Work& work, const dataset::Manifest& manifest) const;
  /// Moves a committed pack up and deletes what it replaces. Returns whether there was one.
  bool finish_move() const;

 private:
  [[nodiscard]] std::vector<std::string> own_files() const;
  void discard(const std::string& name) const;

  std::filesystem::path folder_;
  bool overwrite_;
};

/// The same check for a pack in one file.
void require_vacant_file(const std::filesystem::path& file, bool overwrite);

}  // namespace lumi_pack::packing
