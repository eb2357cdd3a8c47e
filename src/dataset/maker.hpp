#pragma once

#include <memory>
#include <span>
#include <vector>

#include "dataset/split.hpp"
#include "lumi_pack/dataset.hpp"
#include "transform/pipeline.hpp"

namespace lumi_pack::dataset {

/// Turns a sample's run into its chosen fields, for a Dataset and a Loader alike. The pictures go through the
/// steps, all with the same random choices, and the other fields follow the first picture's geometry.
///
/// A *view* is one transform of a sample. An *output* is one picture in one view, and they are numbered view
/// by view. Any number of threads may share a Maker.
class Maker {
 public:
  /// `views` has at least one. Each picture's own mode replaces that of `options`. Throws UsageError for a
  /// bad transform.
  Maker(std::shared_ptr<const Split> split, int label_offset, const std::vector<Transform>& views,
        transform::PipelineOptions options);

  [[nodiscard]] const std::vector<transform::Pipeline>& outputs() const { return outputs_; }
  [[nodiscard]] std::size_t view_of(std::size_t output) const {
    return output / split_->chosen.pictures.size();
  }
  [[nodiscard]] std::size_t picture_of(std::size_t output) const {
    return output % split_->chosen.pictures.size();
  }
  /// An output's shape, if that is the same for every sample. Only the first picture's can be.
  [[nodiscard]] std::optional<Shape> fixed_shape(std::size_t output) const {
    return picture_of(output) == 0 ? outputs_[output].fixed_shape() : std::nullopt;
  }
  /// The most samples that a view is made of, as `Wants` counts them.
  [[nodiscard]] int samples() const { return samples_; }

  /// A sample's chosen pictures, checked, as the steps will see them.
  [[nodiscard]] std::vector<image::Source> sources(const Row& row, io::ByteSpan run) const;

  /// What steps may ask about a sample. `row` must outlive it.
  [[nodiscard]] transform::Setting setting(const Row& row, const Shape& bucket = {}) const;

  /// As `Batch::fields`, with room for `count` samples.
  [[nodiscard]] std::vector<Column> columns(std::size_t count) const;

  /// Where one sample goes.
  struct Target {
    std::span<Column> columns;  ///< From `columns(count)`.
    std::size_t index = 0;
    std::size_t count = 1;
    /// One for each output, with `pipeline`, `random`, `out` and `setting` set.
    std::span<transform::Pipeline::View> outputs;
  };
  /// Returns the pack's own label in each view, if that moves and has no column. `partners` are further
  /// samples for a mosaic. The sample itself stands in for those that are missing or empty.
  Column make(const Row& row, io::ByteSpan run, std::span<const image::Source> sources, const Target& target,
              std::span<const transform::LabelledSource> partners = {}) const;
  /// Only reads the fields, where no picture is wanted.
  void read(const Row& row, io::ByteSpan run, const Target& target) const;

  /// The first view in memory of its own.
  [[nodiscard]] Sample sample(const Row& row, io::ByteSpan run, std::uint64_t seed) const;

 private:
  [[nodiscard]] std::size_t views_of(const Field& field) const;
  Column read(const Row& row, io::ByteSpan run, const Shape& picture, const Target& target) const;

  std::shared_ptr<const Split> split_;
  int label_offset_;
  std::size_t views_;
  std::vector<transform::Pipeline> outputs_;
  int samples_ = 0;
  bool has_own_ = false;  ///< Whether the label is the pack's own objects or mask.
  bool follows_ = false;  ///< Whether any field moves.
};

}  // namespace lumi_pack::dataset
