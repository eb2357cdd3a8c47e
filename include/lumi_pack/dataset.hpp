#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lumi_pack/image.hpp"
#include "lumi_pack/schema.hpp"
#include "lumi_pack/transforms.hpp"

namespace lumi_pack {

namespace dataset {
class Split;
}

struct DatasetOptions {
  std::string split;         ///< Empty for `train`, or for the only split.
  std::optional<Mode> mode;  ///< The dataset's own by default.
  int label_offset = 0;      ///< Added to every class number, but not to the -1 of an unlabelled picture.
};

/// A picture after a transform, with the channels of a pixel side by side.
struct Sample {
  Shape shape;
  DType dtype = DType::uint8;
  std::vector<std::uint8_t> data;
  Objects objects;
};

/// Random access to one split. Copies are cheap and share the index.
/// Any number of threads may use it at once, and so may a forked child.
/// An id past the end throws UsageError; a sample that cannot be read throws DataError or IoError.
class Dataset {
 public:
  /// Opens a pack, which reads its manifest and one index, or a zip, SquashFS or HDF5 file in place.
  explicit Dataset(const std::filesystem::path& path, const DatasetOptions& options = {});

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] const std::string& split() const;
  [[nodiscard]] const Schema& schema() const;
  [[nodiscard]] Mode mode() const { return mode_; }
  /// A hash of what the split holds, to tell whether two processes opened the same data.
  [[nodiscard]] std::uint64_t identity() const;

  /// The sample's path in the source.
  [[nodiscard]] std::string name(std::size_t id) const;
  /// Its class, or -1 if it is unlabelled or the dataset is for detection.
  [[nodiscard]] std::int64_t label(std::size_t id) const;
  /// The shape of `image(id)`. A pack knows it without a read.
  [[nodiscard]] Shape shape(std::size_t id) const;
  /// Its objects, in the pixels of `image(id)`.
  [[nodiscard]] Objects objects(std::size_t id) const;
  /// The rows of its YOLO label file as they were read: a class, then coordinates from 0 to 1.
  [[nodiscard]] std::vector<std::vector<float>> label_rows(std::size_t id) const;

  /// The stored bytes, after their checksum has been checked.
  [[nodiscard]] std::vector<std::uint8_t> read(std::size_t id) const;
  [[nodiscard]] Image image(std::size_t id) const;
  /// Decodes only what `transform` needs. `seed` decides its random choices.
  [[nodiscard]] Sample sample(std::size_t id, const Transform& transform, std::uint64_t seed) const;

 private:
  friend class Loader;

  std::shared_ptr<const dataset::Split> split_;
  Mode mode_;
  int label_offset_;
};

/// As `Dataset::sample`, for a picture of 1 or 3 channels that is in memory. `flip_idx` is as in Schema.
/// Throws UsageError if the pixels do not fit the shape, or the objects' lists differ in length.
[[nodiscard]] Sample transformed(const Image& picture, const Transform& transform, std::uint64_t seed,
                                 Objects objects = {}, const std::vector<int>& flip_idx = {});

/// Deals the numbers below the sum of `lengths` into parts of those lengths, the same on every machine.
[[nodiscard]] std::vector<std::vector<std::size_t>> random_split(std::span<const std::size_t> lengths,
                                                                 std::uint64_t seed = 0);

}  // namespace lumi_pack
