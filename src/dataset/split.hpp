#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "dataset/index/index.hpp"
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
  std::vector<Field> stored;    ///< All that are read for them.
  Columns needed;               ///< The columns of those.
  Schema summary;               ///< As `Dataset::schema`.

  /// The first of the labels that has this type, or null.
  [[nodiscard]] const Field* label_of(FieldType type) const;
};

/// The samples of one split. Any number of threads may use it at once.
class Split {
 public:
  /// Consecutive ids, and positions, that were stored together.
  struct Part {
    std::size_t end = 0;
    std::uint64_t identity = 0;  ///< That the split had when it ended here; 0 if it never did.
    bool in_place = false;       ///< These two are as the split's.
    bool shuffled = false;
  };

  std::string name;
  sample::Schema schema;
  std::uint64_t identity = 0;
  std::shared_ptr<const Index> samples;
  std::shared_ptr<const ShardReader> store;  ///< It keeps alive what `samples` reads from.
  std::uint32_t shard_count = 0;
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
  void choose(std::vector<Field> images, const std::optional<std::vector<Field>>& labels);

  /// Finds out which picture fields are deep, where the schema does not say, from a few of the samples.
  void settle_pixel_formats();

  [[nodiscard]] std::size_t size() const { return samples->size(); }
  /// How many threads may ask the index at once for one caller.
  [[nodiscard]] int threads() const { return static_cast<int>(store->request_limits().at_once); }
  /// A sample's row, with the chosen fields. Throws UsageError if there is none.
  [[nodiscard]] Row row_of(std::uint64_t id) const { return row_of(id, chosen.needed); }
  [[nodiscard]] Row row_of(std::uint64_t id, const Columns& columns) const;
  void require(std::uint64_t id) const;
  /// The columns that the sizes of the chosen pictures take, and those that reading `field` takes.
  [[nodiscard]] Columns columns_of_sizes() const { return columns_for(schema.fields[0]); }
  [[nodiscard]] Columns columns_for(const Field& field) const;

  /// The place of a sample's part, if there are any.
  [[nodiscard]] std::size_t part_of(std::size_t id) const;
  [[nodiscard]] bool has_checksum(std::size_t id) const {
    return !(parts.empty() ? in_place : parts[part_of(id)].in_place);
  }

  /// How much of the sample's run the chosen fields need.
  [[nodiscard]] std::uint64_t wanted_bytes(const Row& row) const;
  /// The sample's run, unchecked.
  [[nodiscard]] io::Bytes read_run(const Row& row) const;

  /// Checks a sample's run, and gives its first file.
  [[nodiscard]] io::ByteSpan content(const Row& row, io::ByteSpan run) const;
  /// Checks a sample's run, and gives one of the chosen pictures in it, whose shape is known. Throws
  /// UsageError if none is chosen.
  [[nodiscard]] image::Source source(const Row& row, io::ByteSpan run, std::size_t number = 0) const;
  /// The height and width of that. It reads the sample if the index does not know them.
  [[nodiscard]] Shape shape(const Row& row, std::size_t number = 0) const;
  /// The same for the picture that labels belong to: the first chosen one, or else the first field. Zeros if
  /// that is no picture. `run` may be empty.
  [[nodiscard]] Shape labelled_shape(const Row& row, io::ByteSpan run) const;

  /// The size in the source of a sample's picture that is stored with this size. Zeros if that was not kept.
  [[nodiscard]] Shape original_size(const Row& row, const Shape& stored) const;

  /// Puts a sample's value at `place` in a column. `run` may be empty unless the field lies `beside`.
  void read(Column& column, std::size_t place, const Row& row, io::ByteSpan run,
            const sample::Reading& reading) const;
  /// The objects among its labels, or none.
  [[nodiscard]] Objects objects(const Row& row, const sample::Reading& reading) const;

  /// Calls `work`, and names the sample in front of the bare cause that it may throw.
  template <class Work>
  auto naming(const Row& row, Work&& work) const {
    try {
      return work();
    } catch (const DataError& error) {
      fail(row, error.what());
    }
  }

 private:
  /// A field's value, checked. A picture's shape is 0 if the index does not know it.
  [[nodiscard]] image::Source value(const Row& row, const Field& field, io::ByteSpan run) const;
  [[nodiscard]] image::Source file_of(const Row& row, const Field& field, io::ByteSpan run) const;
  [[nodiscard]] image::Source picture(const Row& row, const Field& field, io::ByteSpan run) const;
  [[nodiscard]] Shape shape_of(const Row& row, const Field& field, io::ByteSpan run) const;
  [[nodiscard]] const Field& chosen_picture(std::size_t number) const;
  void check(const Row& row, io::ByteSpan bytes, std::uint64_t checksum, std::string_view field) const;
  [[noreturn]] void fail(const Row& row, std::string_view cause) const;

  mutable std::atomic_flag warned_of_table_;
};

/// The place of split `wanted` among `names`, as `DatasetOptions::split` means it. Throws UsageError.
[[nodiscard]] std::size_t choose_split(const std::string& path, const std::vector<std::string>& names,
                                       const std::string& wanted);

}  // namespace lumi_pack::dataset
