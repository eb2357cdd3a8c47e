#pragma once

#include <algorithm>
#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "dataset/maker.hpp"
#include "lumi_pack/loader.hpp"

namespace lumi_pack::load {

/// A sample in a batch.
struct Pick {
  dataset::Row row;
  std::uint32_t repeat = 0;  ///< As in Turn.
};

/// Rows by number.
struct Candidates {
  std::uint64_t count = 0;
  std::function<dataset::Row(std::uint64_t)> row;
};

/// A batch that is laid out, and then gets its memory and is filled.
struct Draft {
  Batch batch;
  std::uint64_t epoch = 0;
  Shape bucket;  ///< Zeros without buckets.
  std::vector<Pick> picks;
  /// By output, as a Maker counts them: where each sample begins in its memory, and then where that ends.
  std::vector<std::vector<std::size_t>> offsets;
  std::vector<std::exception_ptr> errors;  ///< By sample.

  [[nodiscard]] std::uint8_t* target(std::size_t output, std::size_t index) const {
    return batch.views[output].data.get() + offsets[output][index];
  }
};

/// Another sample, whose picture goes into a mosaic.
struct Partner {
  dataset::Row row;
  std::optional<io::ByteSpan> run;  ///< Nullopt if it has yet to be read.
};

/// Turns samples into batches, and knows nothing of order or threads.
class BatchMaker {
 public:
  /// `options` has an allocator. Throws UsageError for a bad transform.
  BatchMaker(std::shared_ptr<const dataset::Split> split, int label_offset, const LoaderOptions& options);

  [[nodiscard]] const std::shared_ptr<const dataset::Split>& split() const { return split_; }

  /// How many `fill` takes for each sample.
  [[nodiscard]] int partners() const { return std::max(maker_.samples() - 1, 0); }

  /// Without its memory. Throws UsageError if the pictures would differ in size and may not.
  [[nodiscard]] Draft draft(std::uint64_t epoch, std::vector<Pick> picks, const Shape& bucket = {}) const;
  /// Calls the allocator.
  void give_memory(Draft& draft) const;

  /// Writes sample `index` from its run. Threads may fill different samples of one draft at once.
  /// The sample itself stands in for partners that are missing or damaged.
  void fill(Draft& draft, std::size_t index, io::ByteSpan run, std::span<const Partner> partners = {}) const;

  /// Puts one of `candidates` in the place of a damaged sample, chosen alike on every run. Returns false if
  /// it finds none that is intact and fits the batch. It may call the allocator.
  [[nodiscard]] bool replace(Draft& draft, std::size_t index, const Candidates& candidates) const;

  /// These two are for `detail::Decoder`.
  [[nodiscard]] bool has_fixed_size() const;
  [[nodiscard]] Batch decode(io::ByteSpan undecoded) const;

 private:
  // Keys beside the view numbers, for the other uses of chance that a sample has.
  static constexpr std::uint64_t callers_stream = std::uint64_t{1} << 32;
  static constexpr std::uint64_t replacement_stream = callers_stream + 1;

  [[nodiscard]] std::vector<transform::LabelledSource> read_partners(std::span<const Partner> partners,
                                                                     std::vector<io::Bytes>& runs) const;
  [[nodiscard]] Shape shape_from(const Draft& draft, const Pick& pick, std::size_t output, const Shape& input,
                                 const Shape& first) const;
  void expect_sizes(Draft& draft, std::size_t index, std::span<const image::Source> sources) const;
  [[nodiscard]] Draft blank(std::uint64_t epoch, const Shape& bucket, std::vector<Pick> picks) const;
  void place_in_source(Draft& draft, std::size_t index, std::span<const image::Source> sources) const;
  void lay_out(Draft& draft, std::size_t output, std::vector<Shape> shapes) const;
  void give_memory(Draft& draft, std::size_t output) const;
  [[nodiscard]] bool fits(const Draft& draft, std::size_t index, const Pick& pick) const;
  void make_room(Draft& draft, std::size_t index, const Pick& pick) const;
  [[nodiscard]] Shape undecoded_shape(const dataset::Row& row) const;
  void fill_undecoded(Draft& draft, std::size_t index, io::ByteSpan run) const;
  [[nodiscard]] io::Random choices(std::uint64_t epoch, const Pick& pick, std::size_t output) const;
  [[nodiscard]] Shape output_shape(const Draft& draft, const Pick& pick, std::size_t output) const;
  [[nodiscard]] std::vector<Shape> output_shapes(std::size_t output, Draft& draft) const;
  void describe(Draft& draft, std::size_t index) const;

  std::shared_ptr<const dataset::Split> split_;
  int label_offset_;
  std::uint64_t seed_;
  bool channels_last_;
  bool ragged_;
  int pad_to_;  ///< 0 for no padding.
  bool undecoded_;
  bool decodes_on_trial_;
  Allocator allocator_;
  dataset::Maker maker_;
  std::size_t outputs_;  ///< How many `Images` a batch has.
};

}  // namespace lumi_pack::load
