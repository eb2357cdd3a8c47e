#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lumi_pack/error.hpp"
#include "lumi_pack/image.hpp"
#include "lumi_pack/schema.hpp"
#include "lumi_pack/transforms.hpp"

namespace lumi_pack {

namespace dataset {
class Split;
}
namespace detail {
class Decoder;
}

struct DatasetOptions {
  std::string split;         ///< Empty for `train`, or for the only split.
  std::optional<Mode> mode;  ///< The dataset's own by default.
  int label_offset = 0;      ///< Added to every class number, but not to the -1 of an unlabelled picture.
  /// The fields, of any kind, that take the place of the pack's label. An empty name is that label.
  std::optional<std::vector<std::string>> label_field;
  std::string layout = "auto";  ///< How an archive that is opened in place is read, as in PackOptions.
  /// For how long to wait for storage that fails, before that is an IoError.
  double retry_seconds = default_retry_seconds;
  /// Called often, on the calling thread, while the Dataset or a Loader of it waits for storage. What it
  /// throws ends the wait and reaches the caller.
  std::function<void()> while_waiting;
  /// If the split had this `Dataset::identity` before an append, it is opened with the samples that it had
  /// then.
  std::optional<std::uint64_t> identity;
  /// A local folder that keeps what was read of a pack's samples, for later epochs and other processes.
  std::filesystem::path cache_dir;
  /// The most that the caches in that folder take together. By default half of the free room.
  std::optional<std::uint64_t> cache_bytes;
  /// Like `layout`, these five are for an archive that is opened in place, and are as in PackOptions.
  std::vector<std::string> match;
  std::vector<std::string> splits;
  std::string separator;
  std::string name_encoding;
  bool strict = true;
  /// The fields that take the place of the pack's picture. All pictures among them get the same random
  /// choices. Any other field, such as an array, comes as a label does.
  std::optional<std::vector<std::string>> image_field;
  /// The bands to read, counted from 0: one list for all image fields, or one for each. An empty one is all.
  std::vector<std::vector<int>> bands;
  /// Whether objects come with `Objects::masks`. By default they do if the source gave any that is no crowd
  /// as run lengths.
  std::optional<bool> masks;
  bool crowds = true;  ///< Whether the objects that are marked "iscrowd" are given.
};

/// A picture after a transform, with the channels of a pixel side by side, and its labels.
struct Sample {
  Shape shape;
  DType dtype = DType::uint8;
  std::vector<std::uint8_t> data;
  Objects objects;             ///< These two are as in Images.
  Image mask;                  ///< Without pixels if there is none.
  std::vector<Column> fields;  ///< As in Batch.
  std::vector<Sample> others;  ///< The further pictures among `Dataset::image_fields`.
};

struct DatasetPart;

/// Random access to one split. Copies are cheap and share the index.
/// Any number of threads may use it at once, and so may a forked child.
/// An id past the end throws UsageError; a sample that cannot be read throws DataError or IoError.
class Dataset {
 public:
  /// Opens a pack, which reads its manifest and one index, or a zip, SquashFS or HDF5 file in place.
  /// A pack may be remote: see remote.hpp.
  explicit Dataset(const std::filesystem::path& path, const DatasetOptions& options = {});

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] const std::string& split() const;
  [[nodiscard]] const Schema& schema() const;
  [[nodiscard]] Mode mode() const;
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
  /// The rows of its YOLO label file as they were read: a class, then coordinates from 0 to 1. For other
  /// layouts, the rows that such a file would have, which leaves out crowds.
  [[nodiscard]] std::vector<std::vector<float>> label_rows(std::size_t id) const;
  /// The class number of each pixel of `image(id)`, and 255 where there is none. Reads the sample.
  [[nodiscard]] Image mask(std::size_t id) const;

  /// Those of `DatasetOptions::image_field`, or else the pack's first field.
  [[nodiscard]] std::vector<Field> image_fields() const;
  /// Those of `DatasetOptions::label_field`, or else `Schema::label_field` if there is one.
  [[nodiscard]] std::vector<Field> label_fields() const;
  /// One field of all samples, or of these. Throws UsageError if there is no such field.
  [[nodiscard]] Column column(const std::string& field) const;
  [[nodiscard]] Column column(const std::string& field, std::span<const std::size_t> ids) const;
  /// For one of `image_fields` or `label_fields`.
  [[nodiscard]] Column column(const Field& field, std::span<const std::size_t> ids) const;

  /// Any stored file, by its path in the source. Throws UsageError if there is none.
  [[nodiscard]] std::vector<std::uint8_t> read_file(const std::string& name) const;
  /// The stored bytes, after their checksum has been checked.
  [[nodiscard]] std::vector<std::uint8_t> read(std::size_t id) const;
  /// The first picture among the image fields. Throws UsageError if there is none.
  [[nodiscard]] Image image(std::size_t id) const;
  /// Decodes only what `transform` needs. `seed` decides its random choices.
  [[nodiscard]] Sample sample(std::size_t id, const Transform& transform, std::uint64_t seed) const;

 private:
  friend class Loader;
  friend class detail::Decoder;
  friend Dataset concat(std::span<const DatasetPart> parts, bool match_classes);

  template <class Work>
  auto with_retries(Work work) const;
  template <class Work>
  auto with_run(std::size_t id, Work work) const;

  double retry_seconds_;
  std::function<void()> while_waiting_;
  std::shared_ptr<const dataset::Split> split_;
  int label_offset_;
};

struct DatasetPart {
  Dataset data;
  std::optional<std::vector<std::size_t>> subset;  ///< The ids to take, which may repeat. All by default.
};

/// The samples of all parts, one part after another. It reads no sample. Classes are matched by name, and new
/// ones come last; without `match_classes`, each sample keeps its number. It has the fields that all parts
/// have, and is grey only if all are. Throws UsageError, with the reason, if the labels do not fit together.
[[nodiscard]] Dataset concat(std::span<const DatasetPart> parts, bool match_classes = true);

/// As `Dataset::sample`, for a picture and one value of each field, all in memory.
/// Throws UsageError if the pixels do not fit the shape, or a value does not fit the picture.
[[nodiscard]] Sample transformed(const Image& picture, std::vector<Column> fields, const Transform& transform,
                                 std::uint64_t seed);
/// The same for a picture and its objects. `flip_idx` is as in Schema.
[[nodiscard]] Sample transformed(const Image& picture, const Transform& transform, std::uint64_t seed,
                                 Objects objects = {}, const std::vector<int>& flip_idx = {});
/// The same for a picture and its mask, which has the picture's size and one channel.
[[nodiscard]] Sample transformed(const Image& picture, const Image& mask, const Transform& transform,
                                 std::uint64_t seed);

/// Deals the numbers below the sum of `lengths` into parts of those lengths, the same on every machine.
[[nodiscard]] std::vector<std::vector<std::size_t>> random_split(std::span<const std::size_t> lengths,
                                                                 std::uint64_t seed = 0);

}  // namespace lumi_pack
