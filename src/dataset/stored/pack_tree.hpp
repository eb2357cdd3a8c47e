#pragma once

#include <memory>

#include "archive/tree.hpp"
#include "dataset/stored/stored_pack.hpp"

namespace lumi_pack::dataset {

/// Whether a sample is bare pixels that were cut from a larger file, and so no file of the source.
[[nodiscard]] bool is_cut_pixels(std::string_view name, const Record& record);

/// The tree that was packed, over all shards, with every read checked. A picture that is stored as bare
/// pixels appears under its own name as a PPM or PGM file, and tiles as an uncompressed PNG, TIFF or PNM.
class PackTree final : public archive::Tree {
 public:
  explicit PackTree(std::shared_ptr<const StoredPack> pack) : pack_(std::move(pack)) {}

  [[nodiscard]] const StoredPack& pack() const { return *pack_; }

  [[nodiscard]] archive::Listing list() const override;
  /// Also with the samples whose names are made up, as they are stored.
  [[nodiscard]] archive::Listing list_with_cut_samples() const;
  /// A large file's checksum fails only after `sink` has had its pieces.
  void stream(const archive::Entry& entry, const io::Sink& sink) const override;

  /// The file of a picture that is stored as tiles. If `compact`, a PNG is compressed, and so has not the
  /// entry's size.
  [[nodiscard]] io::Bytes file_of_tiles(const archive::Entry& entry, bool compact) const;

  /// The entry that reads a stored file, and back.
  [[nodiscard]] static archive::Entry entry_for(std::string_view name, const Record& record);
  [[nodiscard]] static Record record_of(const archive::Entry& entry);

 private:
  std::shared_ptr<const StoredPack> pack_;
};

}  // namespace lumi_pack::dataset
