#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "dataset/format/file_table.hpp"
#include "dataset/stored/shard_reader.hpp"
#include "sample/kind.hpp"

namespace lumi_pack::dataset {

class SourceFiles;

/// The fields that a Dataset delivers, and in which form.
struct Chosen {
  std::vector<Field> images;  ///< As `Dataset::image_fields`.
  std::vector<Field> labels;
  /// Whether the label is the pack's own, by default. It then has its own members in a Batch, and no column.
  bool own_label = false;
  std::vector<Field> pictures;  ///< The image fields that go through a transform's steps.
  std::vector<Field> columns;   ///< As `Batch::fields`.
  Schema summary;               ///< As `Dataset::schema`.

  /// The first of the labels that has this type, or null.
  [[nodiscard]] const Field* label_of(FieldType type) const;
};

/// The samples of one split, by id. Any number of threads may use it at once.
class Split {
 public:
  /// Consecutive ids that were stored together.
  struct Part {
    std::size_t end = 0;
    std::uint64_t identity = 0;  ///< That the split had when it ended here; 0 if it never did.
    bool in_place = false;       ///< These two are as the split's.
    bool shuffled = false;
  };

  std::string name;
  sample::Schema schema;
  std::uint64_t identity = 0;
  FileTable samples;
  std::shared_ptr<const ShardReader> store;
  /// Whether it is somebody's own archive. The records then have no checksums, and no runs are neighbours.
  bool in_place = false;
  bool shuffles = false;         ///< Whether a Loader shuffles it by default.
  bool stored_shuffled = false;  ///< Whether neighbours in a shard are a fair sample.
  bool checked = false;          ///< Whether every picture was read through when it was packed.
  std::shared_ptr<const SourceFiles> files;
  std::vector<Part> parts;  ///< Empty unless it was appended to, or joined from several.
  Chosen chosen;
  int shrunk_to = 0;  ///< The pack's `--resize`.

  /// Sets `chosen`. Without `labels`, the label is the schema's.
  void choose(std::vector<Field> images, std::optional<std::vector<Field>> labels);

  /// Finds out which picture fields are deep, where the schema does not say, from a few of the samples.
  void settle_pixel_formats();

  /// The place of a sample's part, if there are any.
  [[nodiscard]] std::size_t part_of(std::size_t id) const;
  [[nodiscard]] bool has_checksum(std::size_t id) const {
    return !(parts.empty() ? in_place : parts[part_of(id)].in_place);
  }

  /// The sample's run, unchecked.
  [[nodiscard]] io::Bytes read_run(std::size_t id) const;

  /// Checks a sample's run, and gives its first file.
  [[nodiscard]] io::ByteSpan content(std::size_t id, io::ByteSpan run) const;
  /// Checks a sample's run, and gives one of the chosen pictures in it, whose shape is known. Throws
  /// UsageError if none is chosen.
  [[nodiscard]] image::Source source(std::size_t id, io::ByteSpan run, std::size_t number = 0) const;
  /// The height and width of that. It reads the sample if the index does not know them.
  [[nodiscard]] Shape shape(std::size_t id, std::size_t number = 0) const;
  /// The same for the picture that labels belong to: the first chosen one, or else the first field. Zeros if
  /// that is no picture. `run` may be empty.
  [[nodiscard]] Shape labelled_shape(std::size_t id, io::ByteSpan run) const;

  /// The size in the source of a sample's picture that is stored with this size. Zeros if that was not kept.
  [[nodiscard]] Shape original_size(std::size_t id, const Shape& stored) const;

  /// Puts a sample's value at `place` in a column. `run` may be empty unless the field lies `beside`.
  void read(Column& column, std::size_t place, std::size_t id, io::ByteSpan run,
            const sample::Reading& reading) const;
  /// The objects among its labels, or none.
  [[nodiscard]] Objects objects(std::size_t id, const sample::Reading& reading) const;

  /// Calls `work`, and names the sample in front of the bare cause that it may throw.
  template <class Work>
  auto naming(std::size_t id, Work&& work) const {
    try {
      return work();
    } catch (const DataError& error) {
      fail(id, error.what());
    }
  }

 private:
  /// A field's value, checked. A picture's shape is 0 if the index does not know it.
  [[nodiscard]] image::Source value(std::size_t id, const Field& field, io::ByteSpan run) const;
  [[nodiscard]] image::Source file_of(std::size_t id, const Field& field, io::ByteSpan run) const;
  [[nodiscard]] image::Source picture(std::size_t id, const Field& field, io::ByteSpan run) const;
  [[nodiscard]] Shape shape_of(std::size_t id, const Field& field, io::ByteSpan run) const;
  [[nodiscard]] const Field& chosen_picture(std::size_t number) const;
  void check(std::size_t id, io::ByteSpan bytes, std::uint64_t checksum, std::string_view field) const;
  [[noreturn]] void fail(std::size_t id, std::string_view cause) const;

  mutable std::atomic_flag warned_of_table_;
};

/// The place of split `wanted` among `names`, as `DatasetOptions::split` means it. Throws UsageError.
[[nodiscard]] std::size_t choose_split(const std::string& path, const std::vector<std::string>& names,
                                       const std::string& wanted);

}  // namespace lumi_pack::dataset
