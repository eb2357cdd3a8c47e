#include "dataset/maker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "image/codecs/decode.hpp"
#include "io/messages/text.hpp"
#include "transform/definition.hpp"
#include "transform/geometry.hpp"

namespace lumi_pack::dataset {
namespace {

bool moves(const Field& field) { return sample::kind_of(field).moves(); }

Transform steps_for(const Transform& transform, const Field& picture, const std::vector<Field>& all) {
  return transform::for_field(transform, [&](const std::string& name) {
    if (std::ranges::count(all, name, &Field::name) > 0) return name == picture.name;
    std::vector<std::string> names;
    std::ranges::transform(all, std::back_inserter(names), &Field::name);
    throw UsageError("On: " + io::unknown_choice("image field", name, names));
  });
}

int grain_of(std::span<const image::Source> sources, const Maker::Target& target, const Column& own) {
  int grain = 1;
  const auto add = [&](const Shape& shape) {
    grain = std::lcm(grain, transform::coarseness(shape, sources[0].shape));
  };
  for (const image::Source& source : sources) add(source.shape);
  for (const Column& column : target.columns) {
    if (!column.images.empty()) add(column.images[target.index].shape);
  }
  if (!own.images.empty()) add(own.images[0].shape);
  return grain;
}

}  // namespace

Maker::Maker(std::shared_ptr<const Split> split, int label_offset, const std::vector<Transform>& views,
             transform::PipelineOptions options)
    : split_(std::move(split)), label_offset_(label_offset), views_(views.size()) {
  const Chosen& chosen = split_->chosen;
  options.aligned = chosen.pictures.size() > 1;
  for (const Transform& view : views) {
    if (chosen.pictures.empty() && (!view.empty() || views_ > 1)) {
      throw UsageError(
          fmt::format("the steps of a transform are for pictures, and no image field of {} is one; use a "
                      "sample_transform",
                      split_->name));
    }
    for (const Field& picture : chosen.pictures) {
      options.mode = picture.mode;
      options.pixels = picture.pixels;
      samples_ =
          std::max(samples_,
                   outputs_.emplace_back(steps_for(view, picture, chosen.pictures), options).wants().samples);
    }
  }
  has_own_ = chosen.own_label && moves(chosen.labels[0]);
  const auto moving = std::ranges::count_if(chosen.columns, moves) + has_own_;
  follows_ = moving > 0;
  if (samples_ > 0 && chosen.label_of(FieldType::objects) == nullptr)
    throw UsageError("Mosaic needs a dataset whose labels are objects, since it mixes several pictures");
  if (samples_ > 0 && (moving > 1 || options.aligned))
    throw UsageError("Mosaic mixes one picture and its objects, and takes no other picture, mask or array");
}

std::vector<image::Source> Maker::sources(const Row& row, io::ByteSpan run) const {
  std::vector<image::Source> all;
  for (std::size_t picture = 0; picture < split_->chosen.pictures.size(); ++picture) {
    image::Source& source = all.emplace_back(split_->source(row, run, picture));
    if (outputs_[0].wants().upright && !source.upright && source.encoding == image::Encoding::file) {
      source.upright = true;
      source.shape = {};
      source.shape = split_->naming(row, [&] { return image::probe(source); });
    }
  }
  return all;
}

transform::Setting Maker::setting(const Row& row, const Shape& bucket) const {
  if (split_->chosen.label_of(FieldType::objects) == nullptr) return {bucket};
  return {bucket, [this, &row](const Shape& shape) { return split_->objects(row, {shape}); }};
}

std::size_t Maker::views_of(const Field& field) const { return moves(field) ? views_ : 1; }

std::vector<Column> Maker::columns(std::size_t count) const {
  std::vector<Column> all;
  for (const Field& field : split_->chosen.columns)
    all.push_back(sample::make_column(field, count * views_of(field)));
  return all;
}

Column Maker::read(const Row& row, io::ByteSpan run, const Shape& picture, const Target& target) const {
  const sample::Reading reading{
      .picture = picture, .label_offset = label_offset_, .is_final = split_->chosen.pictures.empty()};
  for (Column& column : target.columns) {
    for (std::size_t view = 0; view < views_of(column.field); ++view)
      split_->read(column, view * target.count + target.index, row, run, reading);
  }
  if (!has_own_) return {};
  Column own = sample::make_column(split_->chosen.labels[0], views_);
  for (std::size_t view = 0; view < views_; ++view) split_->read(own, view, row, run, reading);
  return own;
}

void Maker::read(const Row& row, io::ByteSpan run, const Target& target) const {
  (void)read(row, run, follows_ ? split_->labelled_shape(row, run) : Shape{}, target);
}

Column Maker::make(const Row& row, io::ByteSpan run, std::span<const image::Source> sources,
                   const Target& target, std::span<const transform::LabelledSource> partners) const {
  if (sources.empty()) {
    read(row, run, target);
    return {};
  }
  Column own = read(row, run, sources[0].shape, target);
  const auto follow = [&](transform::Geometry geometry, std::size_t output) {
    for (const image::Source& other : sources.subspan(1)) geometry.other_inputs.push_back(other.shape);
    const std::size_t view = view_of(output);
    for (Column& column : target.columns)
      sample::kind_of(column.field).move(column, view * target.count + target.index, geometry);
    if (has_own_) sample::kind_of(own.field).move(own, view, geometry);
  };
  const transform::Alignment alignment{sources[0].shape, grain_of(sources, target, own)};
  std::vector<transform::LabelledSource> mixed;
  if (samples_ > 0) {
    mixed.reserve(samples_);
    mixed.push_back({sources[0], split_->objects(row, {sources[0].shape, label_offset_})});
    for (std::size_t i = 0; i + 1 < samples_; ++i)
      mixed.push_back(i < partners.size() && !partners[i].source.bytes.empty() ? partners[i] : mixed[0]);
  }
  for (std::size_t picture = 0; picture < sources.size(); ++picture) {
    std::vector<transform::Pipeline::View> views;
    views.reserve(views_);
    for (std::size_t view = 0; view < views_; ++view) {
      const std::size_t output = view * sources.size() + picture;
      views.push_back(target.outputs[output]);
      views[view].samples = mixed;
      views[view].alignment = alignment;
      if (follows_ && picture == 0)
        views[view].follow = [&follow, output](const transform::Geometry& geometry) {
          follow(geometry, output);
        };
    }
    split_->naming(row, [&] { transform::Pipeline::run(sources[picture], views); });
  }
  return own;
}

Sample Maker::sample(const Row& row, io::ByteSpan run, std::uint64_t seed) const {
  if (samples_ > 0)
    throw UsageError("Mosaic needs other samples, so it works only as the first step of a Loader");
  const std::vector<image::Source> pictures = sources(row, run);
  const io::Random random{seed};
  const transform::Setting around = setting(row);
  std::vector<Sample> results(std::max<std::size_t>(pictures.size(), 1));
  std::vector<transform::Pipeline::View> outputs;
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    Sample& result = results[i];
    result.shape = split_->naming(
        row, [&] { return outputs_[i].output_shape(pictures[i].shape, random, pictures[0].shape, &around); });
    result.dtype = outputs_[i].dtype();
    result.data.resize(result.shape.elements() * element_bytes(result.dtype));
    outputs.push_back(
        {.pipeline = &outputs_[i], .random = random, .out = result.data.data(), .setting = &around});
  }
  std::vector<Column> fields = columns(1);
  Column own = make(row, run, pictures, {.columns = fields, .outputs = outputs});
  Sample first = std::move(results[0]);
  if (!own.objects.empty()) first.objects = std::move(own.objects[0]);
  if (!own.images.empty()) first.mask = std::move(own.images[0]);
  first.fields = std::move(fields);
  std::move(results.begin() + 1, results.end(), std::back_inserter(first.others));
  return first;
}

}  // namespace lumi_pack::dataset
