#include "load/batch_maker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <new>

#include <cmath>
#include <cstring>
#include "image/kernels/warp.hpp"

namespace lumi_pack::load {
namespace {

std::vector<Transform> steps_of_views(const LoaderOptions& options) {
  if (options.undecoded) return {Transform{}};
  std::vector<Transform> views(std::max<std::size_t>(options.views.size(), 1), options.transform);
  for (std::size_t i = 0; i < options.views.size(); ++i)
    views[i].insert(views[i].end(), options.views[i].begin(), options.views[i].end());
  return views;
}

int checked_pad_to(const LoaderOptions& options) {
  constexpr int most = 4096;
  if (options.pad_to < 0 || options.pad_to > most)
    throw UsageError(fmt::format("pad_to must be from 1 to {}", most));
  return options.ragged || options.undecoded ? 0 : options.pad_to;
}

Shape room_for(std::span<const Shape> sizes, int multiple) {
  const auto side = [&](int Shape::* which) {
    return image::divide_up(std::ranges::max(sizes, {}, which).*which, multiple) * multiple;
  };
  return {side(&Shape::height), side(&Shape::width), sizes.front().channels};
}

void clear_padding(const Images& images, std::size_t index, std::uint8_t* picture) {
  const Shape& size = images.sizes[index];
  const Shape& room = images.shapes[index];
  if (size == room) return;
  const std::size_t pixel_bytes = element_bytes(images.dtype) * (images.channels_last ? room.channels : 1);
  const int rows = room.height * (images.channels_last ? 1 : room.channels);
  for (int row = 0; row < rows; ++row, picture += room.width * pixel_bytes) {
    const int used = row % room.height < size.height ? size.width : 0;
    std::memset(picture + used * pixel_bytes, 0, (room.width - used) * pixel_bytes);
  }
}

}  // namespace

BatchMaker::BatchMaker(std::shared_ptr<const dataset::Split> split, int label_offset,
                       const LoaderOptions& options)
    : split_(std::move(split)),
      label_offset_(label_offset),
      seed_(options.seed),
      channels_last_(options.channels_last),
      ragged_(options.ragged || options.undecoded),
      pad_to_(checked_pad_to(options)),
      undecoded_(options.undecoded),
      decodes_on_trial_(options.max_bad_samples > 0 && !split_->checked),
      allocator_(options.allocator),
      maker_(split_, label_offset, steps_of_views(options),
             {.channels_last = options.channels_last, .dct_scaling = options.dct_scaling}),
      outputs_(undecoded_ ? 1 : maker_.outputs().size()) {}

io::Random BatchMaker::choices(std::uint64_t epoch, const Pick& pick, std::size_t output) const {
  return {seed_, epoch, pick.row.id, pick.repeat, maker_.view_of(output)};
}

Shape BatchMaker::shape_from(const Draft& draft, const Pick& pick, std::size_t output, const Shape& input,
                             const Shape& first) const {
  const transform::Setting setting = maker_.setting(pick.row, draft.bucket);
  return split_->naming(pick.row, [&] {
    return maker_.outputs()[output].output_shape(input, choices(draft.epoch, pick, output), first, &setting);
  });
}

Shape BatchMaker::output_shape(const Draft& draft, const Pick& pick, std::size_t output) const {
  if (undecoded_) return undecoded_shape(pick.row);
  if (const auto fixed = maker_.fixed_shape(output)) return *fixed;
  const Shape input = split_->shape(pick.row, maker_.picture_of(output));
  return shape_from(draft, pick, output, input,
                    maker_.picture_of(output) == 0 ? input : split_->shape(pick.row));
}

std::vector<Shape> BatchMaker::output_shapes(std::size_t output, Draft& draft) const {
  std::vector<Shape> shapes(draft.picks.size());
  std::optional<std::size_t> first_good;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    try {
      shapes[i] = output_shape(draft, draft.picks[i], output);
    } catch (const UsageError&) {
      throw;  // No other sample would do better.
    } catch (const Error&) {
      draft.errors[i] = std::current_exception();
      continue;
    }
    if (!first_good) first_good = i;
    const Shape& first = shapes[*first_good];
    if (ragged_ || pad_to_ > 0 || shapes[i] == first) continue;
    throw UsageError(fmt::format(
        "{} comes out {}x{} and {} comes out {}x{}, but a batch has one size; end the "
        "transform with a crop, Letterbox, or Resize to a height and width, or give pad_to or ragged",
        draft.picks[*first_good].row.name(), first.width, first.height, draft.picks[i].row.name(),
        shapes[i].width, shapes[i].height));
  }
  // A sample whose size is unknown keeps room for a replacement.
  std::ranges::replace(shapes, Shape{}, first_good ? Shape(shapes[*first_good]) : Shape{1, 1, 1});
  return shapes;
}

void BatchMaker::describe(Draft& draft, std::size_t index) const {
  const Pick& pick = draft.picks[index];
  const std::int64_t label = pick.row.table->label(pick.row.at);
  draft.batch.ids[index] = pick.row.id;
  draft.batch.labels[index] = label < 0 ? label : label + label_offset_;
  draft.batch.seeds[index] = io::Random{seed_, draft.epoch, pick.row.id, pick.repeat, callers_stream}.next();
  draft.batch.names[index] = pick.row.name();
}

Draft BatchMaker::blank(std::uint64_t epoch, const Shape& bucket, std::vector<Pick> picks) const {
  const std::size_t count = picks.size();
  Draft draft{.epoch = epoch,
              .bucket = bucket,
              .picks = std::move(picks),
              .errors = std::vector<std::exception_ptr>(count)};
  draft.batch.ids.resize(count);
  draft.batch.labels.resize(count);
  draft.batch.seeds.resize(count);
  draft.batch.names.resize(count);
  draft.batch.original_sizes.resize(count);
  draft.batch.fields = maker_.columns(count);
  draft.offsets.resize(outputs_);
  const dataset::Chosen& chosen = split_->chosen;
  for (std::size_t output = 0; output < outputs_; ++output) {
    Images& images = draft.batch.views.emplace_back(Images{.channels_last = channels_last_});
    if (undecoded_) continue;
    images.geometry.resize(count);
    images.dtype = maker_.outputs()[output].dtype();
    if (!chosen.own_label || maker_.picture_of(output) > 0) continue;
    if (chosen.summary.detection) images.objects.resize(count);
    if (chosen.summary.masks) images.masks.resize(count);
  }
  return draft;
}

void BatchMaker::lay_out(Draft& draft, std::size_t output, std::vector<Shape> shapes) const {
  Images& images = draft.batch.views[output];
  images.sizes = shapes;
  images.shapes = std::move(shapes);
  if (pad_to_ > 0) std::ranges::fill(images.shapes, room_for(images.sizes, pad_to_));
  std::vector<std::size_t>& offsets = draft.offsets[output];
  offsets.resize(images.shapes.size() + 1);
  for (std::size_t i = 0; i < images.shapes.size(); ++i)
    offsets[i + 1] = offsets[i] + images.shapes[i].elements() * element_bytes(images.dtype);
}

void BatchMaker::give_memory(Draft& draft, std::size_t output) const {
  Images& images = draft.batch.views[output];
  images.data = allocator_(draft.offsets[output].back());
  if (!images.data) throw std::bad_alloc();
}

void BatchMaker::give_memory(Draft& draft) const {
  for (std::size_t output = 0; output < outputs_; ++output) give_memory(draft, output);
}

Draft BatchMaker::draft(std::uint64_t epoch, std::vector<Pick> picks, const Shape& bucket) const {
  Draft draft = blank(epoch, bucket, std::move(picks));
  for (std::size_t output = 0; output < outputs_; ++output)
    lay_out(draft, output, output_shapes(output, draft));
  return draft;
}

// An archive that is read in place can change between the look at a picture's size and its decoding.
void BatchMaker::expect_sizes(Draft& draft, std::size_t index, std::span<const image::Source> sources) const {
  for (std::size_t output = 0; output < outputs_; ++output) {
    const transform::Pipeline& pipeline = maker_.outputs()[output];
    if (maker_.fixed_shape(output)) continue;
    const Pick& pick = draft.picks[index];
    const Shape shape =
        shape_from(draft, pick, output, sources[maker_.picture_of(output)].shape, sources[0].shape);
    Images& images = draft.batch.views[output];
    // The index does not know which pictures a step will turn upright, but they need the same room.
    if (ragged_ && pipeline.wants().upright && shape.elements() == images.sizes[index].elements())
      images.shapes[index] = images.sizes[index] = shape;
    if (shape != images.sizes[index])
      split_->naming(pick.row, [] { throw DataError("has changed its size"); });
  }
}

// The steps have begun with the stored pictures, which may have been shrunk.
void BatchMaker::place_in_source(Draft& draft, std::size_t index,
                                 std::span<const image::Source> sources) const {
  const dataset::Row& row = draft.picks[index].row;
  if (!sources.empty()) draft.batch.original_sizes[index] = split_->original_size(row, sources[0].shape);
  for (std::size_t output = 0; output < outputs_ && !undecoded_; ++output) {
    const Shape& stored = sources[maker_.picture_of(output)].shape;
    const Shape original = split_->original_size(row, stored);
    if (original == stored) continue;
    const image::Homography shrinking{
        {1.0 * stored.width / original.width, 0, 0, 0, 1.0 * stored.height / original.height, 0, 0, 0, 1}};
    std::array<double, 9>& matrix = draft.batch.views[output].geometry[index];
    matrix = image::Homography{matrix}.after(shrinking).m;
    if (original.width == 0) matrix.fill(NAN);
  }
}

// A damaged partner is reported when its own turn comes, so here it is left empty.
std::vector<transform::LabelledSource> BatchMaker::read_partners(std::span<const Partner> partners,
                                                                 std::vector<io::Bytes>& runs) const {
  std::vector<transform::LabelledSource> samples(partners.size());
  runs.resize(partners.size());
  for (std::size_t i = 0; i < partners.size(); ++i) {
    const dataset::Row& row = partners[i].row;
    // The second attempt is a read of its own, since a cache has then forgotten the bytes that it had.
    for (const std::optional<io::ByteSpan>& run : {partners[i].run, std::optional<io::ByteSpan>()}) {
      try {
        if (!run) runs[i] = split_->read_run(row);
        const image::Source theirs = split_->source(row, run.value_or(runs[i]));
        samples[i] = {theirs, split_->objects(row, {theirs.shape, label_offset_})};
        break;
      } catch (const Error&) {
        continue;
      }
    }
  }
  return samples;
}

void BatchMaker::fill(Draft& draft, std::size_t index, io::ByteSpan run,
                      std::span<const Partner> partners) const {
  const Pick& pick = draft.picks[index];
  describe(draft, index);
  if (undecoded_) return fill_undecoded(draft, index, run);
  const std::vector<image::Source> sources = maker_.sources(pick.row, run);
  expect_sizes(draft, index, sources);
  const transform::Setting setting = maker_.setting(pick.row, draft.bucket);
  std::vector<transform::Pipeline::View> outputs;
  outputs.reserve(outputs_);
  for (std::size_t output = 0; output < outputs_; ++output) {
    Images& images = draft.batch.views[output];
    clear_padding(images, index, draft.target(output, index));
    outputs.push_back({.pipeline = &maker_.outputs()[output],
                       .random = choices(draft.epoch, pick, output),
                       .out = draft.target(output, index),
                       .setting = &setting,
                       .room = images.shapes[index],
                       .map = &images.geometry[index]});
  }
  const dataset::Maker::Target target{draft.batch.fields, index, draft.picks.size(), outputs};

  Column own;
  try {
    std::vector<io::Bytes> runs;
    own = maker_.make(pick.row, run, sources, target, read_partners(partners, runs));
  } catch (const DataError&) {
    // Some damage to a partner shows only in decoding. If it is the sample's own, it shows again.
    if (partners.empty()) throw;
    own = maker_.make(pick.row, run, sources, target);
  }
  place_in_source(draft, index, sources);
  for (std::size_t view = 0; view < own.objects.size(); ++view)
    draft.batch.views[view * sources.size()].objects[index] = std::move(own.objects[view]);
  for (std::size_t view = 0; view < own.images.size(); ++view)
    draft.batch.views[view * sources.size()].masks[index] = std::move(own.images[view]);
}

}  // namespace lumi_pack::load
