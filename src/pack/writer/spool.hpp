#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "archive/temporary_file.hpp"
#include "archive/tree.hpp"
#include "image/codecs/decode.hpp"

namespace lumi_pack::packing {

/// Holds the files of one piece of a Writer's samples until they are packed, so that they can be shuffled
/// though they are far more than memory holds. They lie in *piles*, each a file without a name. A training
/// sample goes to a random pile, and the pack stores pile after pile. So a pile can be given back to the file
/// system as soon as its samples are in shards, and the data never needs room twice.
class Spool final : public archive::Tree {
 public:
  /// `is_checked` says that every file is read through before it is packed.
  Spool(std::filesystem::path folder, bool is_checked)
      : folder_(std::move(folder)), is_checked_(is_checked) {}

  /// Returns the number of the first of `count` new piles. Several are for files that go to one at random.
  [[nodiscard]] std::uint32_t add_piles(std::uint32_t count);
  [[nodiscard]] std::uint64_t bytes_in(std::uint32_t pile) const;

  /// Returns the entry that reads the file. Its time stands for its content.
  [[nodiscard]] archive::Entry add(std::uint32_t pile, std::string_view name, io::ByteSpan content);
  /// Makes the file longer. It must be the last of its pile.
  void extend(archive::Entry& entry, io::ByteSpan content);
  /// Keeps what reading a picture through has found, so that packing need not do that again.
  void keep(const archive::Entry& entry, const image::Inspection& inspection);
  /// Comes between the last change and the first read.
  void flush();
  /// Says that a file will not be read again.
  void release(const archive::Entry& entry);

  [[nodiscard]] bool is_checked() const { return is_checked_; }
  [[nodiscard]] std::uint32_t pile_of(const archive::Entry& entry) const;
  [[nodiscard]] bool is_mixed(const archive::Entry& entry) const { return piles_[pile_of(entry)].is_mixed; }
  [[nodiscard]] std::optional<image::Inspection> inspection(const archive::Entry& entry) const;

  [[nodiscard]] archive::Listing list() const override { return {}; }
  void stream(const archive::Entry& entry, const io::Sink& sink) const override;

 private:
  struct Pile {
    std::unique_ptr<archive::TemporaryFile> file;
    std::uint64_t written = 0;
    io::Bytes waiting;
    std::uint64_t files = 0;  ///< That may still be read.
    bool is_mixed = false;
  };
  struct Place {
    std::uint64_t offset = 0;
    std::uint32_t pile = 0;
    std::uint32_t table_bytes = 0;  ///< This and the rest are of its inspection.
    std::uint64_t table_offset = 0;
    Shape shape;
  };
  void append(Pile& pile, io::ByteSpan content);
  void write(Pile& pile, io::ByteSpan content);

  std::filesystem::path folder_;
  bool is_checked_;
  std::vector<Pile> piles_;
  std::deque<Place> places_;  ///< An entry's address is its number here.
};

}  // namespace lumi_pack::packing
