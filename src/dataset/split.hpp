#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "dataset/format/file_table.hpp"
#include "dataset/stored/shard_reader.hpp"
#include "lumi_pack/schema.hpp"

namespace lumi_pack::dataset {

class SourceFiles;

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
  Schema schema;
  std::uint64_t identity = 0;
  FileTable samples;
  std::shared_ptr<const ShardReader> store;
  /// Whether it is somebody's own archive. The records then have no checksums, and no runs are neighbours.
  bool in_place = false;
  bool stored_shuffled = false;     ///< Whether neighbours in a shard are a fair sample.
  bool checked = false;             ///< Whether every picture was read through when it was packed.
  std::vector<Field> label_fields;  ///< As `Dataset::label_fields`.
  std::shared_ptr<const SourceFiles> files;
  std::vector<Part> parts;  ///< Empty unless it was appended to, or joined from several.

  /// The place of a sample's part, if there are any.
  [[nodiscard]] std::size_t part_of(std::size_t id) const;
  [[nodiscard]] bool has_checksum(std::size_t id) const {
    return !(parts.empty() ? in_place : parts[part_of(id)].in_place);
  }

  /// The sample's run, unchecked.
  [[nodiscard]] io::Bytes read_run(std::size_t id) const;

  /// Checks a sample's run, and gives the picture in it, whose shape is known.
  [[nodiscard]] image::Source source(std::size_t id, io::ByteSpan run) const;
  /// Checks a sample's run, and gives the stored file in it.
  [[nodiscard]] io::ByteSpan content(std::size_t id, io::ByteSpan run) const;

  /// As `image::Source::shape`. It reads the sample if the index does not know.
  [[nodiscard]] Shape shape(std::size_t id) const;

  /// Its objects in a picture of `shape`, with `label_offset` added to their classes.
  [[nodiscard]] Objects objects(std::size_t id, const Shape& shape, int label_offset) const;
  /// Checks a sample's run, and gives the class numbers for its picture of `shape`.
  [[nodiscard]] Image mask(std::size_t id, io::ByteSpan run, const Shape& shape) const;
  /// Puts a sample's value at `place` in a column. Without the run, a value that lies in it is read.
  void set_value(Column& column, std::size_t place, std::size_t id, io::ByteSpan run = {}) const;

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
  /// The checked content of the file that `column` places beside the picture.
  [[nodiscard]] std::optional<io::ByteSpan> companion(std::size_t id, std::string_view column,
                                                      io::ByteSpan run) const;
  [[noreturn]] void fail(std::size_t id, std::string_view cause) const;

  mutable std::atomic_flag warned_of_table_;
};

/// The place of split `wanted` among `names`, as `DatasetOptions::split` means it. Throws UsageError.
[[nodiscard]] std::size_t choose_split(const std::string& path, const std::vector<std::string>& names,
                                       const std::string& wanted);

}  // namespace lumi_pack::dataset
