#pragma once

#include <memory>
#include <vector>

#include "archive/temporary_file.hpp"
#include "archive/tree.hpp"

namespace lumi_pack::packing {

/// Holds the files of a Writer's samples until they are packed. They lie in *piles*, each a file without a
/// name. A training sample goes to a random pile, and the pack stores pile after pile. So the samples are
/// well mixed, and yet a pile can be given back to the file system as soon as its samples are in shards.
class Spool final : public archive::Tree {
 public:
  explicit Spool(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Returns the entry that reads the file. Its time stands for its content.
  [[nodiscard]] archive::Entry add(std::uint32_t pile, std::string name, io::ByteSpan content);
  /// Makes the file longer. It must be the last of its pile.
  void extend(archive::Entry& entry, io::ByteSpan content);
  /// Comes between the last `add` and the first `stream`.
  void flush();
  /// Says that a file will not be read again.
  void release(const archive::Entry& entry);

  [[nodiscard]] static std::uint32_t pile_of(const archive::Entry& entry);

  [[nodiscard]] archive::Listing list() const override { return {}; }
  void stream(const archive::Entry& entry, const io::Sink& sink) const override;

 private:
  struct Pile {
    std::unique_ptr<archive::TemporaryFile> file;
    std::uint64_t written = 0;
    io::Bytes waiting;
    std::uint64_t files = 0;  ///< That may still be read.
  };
  void flush(Pile& pile);

  std::filesystem::path folder_;
  std::vector<Pile> piles_;
};

}  // namespace lumi_pack::packing
