#include "load/batch_maker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <new>

#include "load/buffer_pool.hpp"

namespace lumi_pack::load {
namespace {

Allocator plain_allocator() {
  return [pool = BufferPool(BufferPool::OnFork::copy)](std::size_t bytes) { return pool.take(bytes); };
}

std::vector<Transform> steps_of_views(const LoaderOptions& options) {
  if (options.undecoded) return {Transform{}};
  std::vector<Transform> views(std::max<std::size_t>(options.views.size(), 1), options.transform);
  for (std::size_t i = 0; i < options.views.size(); ++i)
    views[i].insert(views[i].end(), options.views[i].begin(), options.views[i].end());
  return views;
}

}  // namespace

BatchMaker::BatchMaker(std::shared_ptr<const dataset::Split> split, int label_offset,
                       const LoaderOptions& options)
    : split_(std::move(split)),
      label_offset_(label_offset),
      seed_(options.seed),
      channels_last_(options.channels_last),
      ragged_(options.ragged || options.undecoded),
      undecoded_(options.undecoded),
      decodes_on_trial_(options.max_bad_samples > 0 && !split_->checked),
      allocator_(options.allocator ? options.allocator : plain_allocator()),
      maker_(split_, label_offset, steps_of_views(options),
             {.channels_last = options.channels_last, .dct_scaling = options.dct_scaling}),
      outputs_(undecoded_ ? 1 : maker_.outputs().size()) {}

io::Random BatchMaker::choices(std::uint64_t epoch, const Item& item, std::size_t output) const {
  return {seed_, epoch, item.id, item.repeat, maker_.view_of(output)};
}

Shape BatchMaker::output_shape(std::uint64_t epoch, const Item& item, std::size_t output) const {
  if (undecoded_) return undecoded_shape(item.id);
  const transform::Pipeline& pipeline = maker_.outputs()[output];
  if (const auto fixed = maker_.fixed_shape(output)) return *fixed;
  const Shape input = split_->shape(item.id, maker_.picture_of(output));
  const Shape first = maker_.picture_of(output) == 0 ? input : split_->shape(item.id);
  return split_->naming(item.id,
                        [&] { return pipeline.output_shape(input, choices(epoch, item, output), first); });
}

std::vector<Shape> BatchMaker::output_shapes(std::size_t output, Draft& draft) const {
  std::vector<Shape> shapes(draft.items.size());
  std::optional<std::size_t> first_good;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    try {
      shapes[i] = output_shape(draft.epoch, draft.items[i], output);
    } catch (const Error&) {
      draft.errors[i] = std::current_exception();
      continue;
    }
    if (!first_good) first_good = i;
    const Shape& first = shapes[*first_good];
    if (ragged_ || shapes[i] == first) continue;
    throw UsageError(
        fmt::format("{} comes out {}x{} and {} comes out {}x{}, but a batch has one size; end the "
                    "transform with a crop, Letterbox, or Resize to a height and width",
                    split_->samples.name(draft.items[*first_good].id), first.width, first.height,
                    split_->samples.name(draft.items[i].id), shapes[i].width, shapes[i].height));
  }
  // A sample whose size is unknown keeps room for a replacement.
  std::ranges::replace(shapes, Shape{}, first_good ? Shape(shapes[*first_good]) : Shape{1, 1, 1});
  return shapes;
}

void BatchMaker::assign(Draft& draft, std::size_t index, const Item& item) const {
  const std::int64_t label = split_->samples[item.id].label;
  draft.items[index] = item;
  draft.batch.ids[index] = item.id;
  draft.batch.labels[index] = label < 0 ? label : label + label_offset_;
  draft.batch.seeds[index] = io::Random{seed_, draft.epoch, item.id, item.repeat, callers_stream}.next();
}

Draft BatchMaker::blank(std::uint64_t epoch, std::size_t count) const {
  Draft draft{
      .epoch = epoch, .items = std::vector<Item>(count), .errors = std::vector<std::exception_ptr>(count)};
  draft.batch.ids.resize(count);
  draft.batch.labels.resize(count);
  draft.batch.seeds.resize(count);
  draft.batch.names.resize(count);
  draft.batch.fields = maker_.columns(count);
  draft.targets.resize(outputs_);
  const dataset::Chosen& chosen = split_->chosen;
  for (std::size_t output = 0; output < outputs_; ++output) {
    Images& images = draft.batch.views.emplace_back(Images{.channels_last = channels_last_});
    if (undecoded_) continue;
    images.dtype = maker_.outputs()[output].dtype();
    if (!chosen.own_label || maker_.picture_of(output) > 0) continue;
    if (chosen.summary.detection) images.objects.resize(count);
    if (chosen.summary.masks) images.masks.resize(count);
  }
  return draft;
}

void BatchMaker::give_room(Draft& draft, std::size_t output, std::vector<Shape> shapes) const {
  Images& images = draft.batch.views[output];
  images.shapes = std::move(shapes);
  std::size_t elements = 0;
  for (const Shape& shape : images.shapes) elements += shape.elements();
  images.data = allocator_(elements * element_bytes(images.dtype));
  if (!images.data) throw std::bad_alloc();
  std::uint8_t* next = images.data.get();
  draft.targets[output].clear();
  for (const Shape& shape : images.shapes) {
    draft.targets[output].push_back(next);
    next += shape.elements() * element_bytes(images.dtype);
  }
}

Draft BatchMaker::draft(std::uint64_t epoch, std::span<const Visit> visits) const {
  Draft draft = blank(epoch, visits.size());
  for (std::size_t i = 0; i < visits.size(); ++i) assign(draft, i, visits[i].item);
  for (std::size_t output = 0; output < outputs_; ++output)
    give_room(draft, output, output_shapes(output, draft));
  return draft;
}

// An archive that is read in place can change between the look at a picture's size and its decoding.
void BatchMaker::expect_sizes(Draft& draft, std::size_t index, std::span<const image::Source> sources) const {
  for (std::size_t output = 0; output < outputs_; ++output) {
    const transform::Pipeline& pipeline = maker_.outputs()[output];
    if (maker_.fixed_shape(output)) continue;
    const Shape shape =
        pipeline.output_shape(sources[maker_.picture_of(output)].shape,
                              choices(draft.epoch, draft.items[index], output), sources[0].shape);
    Shape& planned = draft.batch.views[output].shapes[index];
    // The index does not know which pictures a step will turn upright, but they need the same room.
    if (ragged_ && pipeline.wants().upright && shape.elements() == planned.elements()) planned = shape;
    if (shape != planned) throw DataError("has changed its size");
  }
}

// A damaged partner is reported when its own turn comes, so here it is left empty.
std::vector<transform::LabelledSource> BatchMaker::read_partners(std::span<const Partner> partners,
                                                                 std::vector<io::Bytes>& runs) const {
  std::vector<transform::LabelledSource> samples(partners.size());
  runs.resize(partners.size());
  for (std::size_t i = 0; i < partners.size(); ++i) {
    const std::uint32_t id = partners[i].id;
    // The second attempt is a read of its own, since a cache has then forgotten the bytes that it had.
    for (const std::optional<io::ByteSpan>& run : {partners[i].run, std::optional<io::ByteSpan>()}) {
      try {
        if (!run) runs[i] = split_->read_run(id);
        const image::Source theirs = split_->source(id, run.value_or(runs[i]));
        samples[i] = {theirs, split_->objects(id, {theirs.shape, label_offset_})};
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
  const Item& item = draft.items[index];
  draft.batch.names[index] = split_->samples.name(item.id);
  if (undecoded_) return fill_undecoded(draft, index, run);
  const std::vector<image::Source> sources = maker_.sources(item.id, run);
  split_->naming(item.id, [&] { expect_sizes(draft, index, sources); });
  std::vector<transform::Pipeline::View> outputs;
  outputs.reserve(outputs_);
  for (std::size_t output = 0; output < outputs_; ++output)
    outputs.push_back(
        {&maker_.outputs()[output], choices(draft.epoch, item, output), draft.targets[output][index]});
  const dataset::Maker::Target target{draft.batch.fields, index, draft.items.size(), outputs};

  Column own;
  try {
    std::vector<io::Bytes> runs;
    own = maker_.make(item.id, run, sources, target, read_partners(partners, runs));
  } catch (const DataError&) {
    // Some damage to a partner shows only in decoding. If it is the sample's own, it shows again.
    if (partners.empty()) throw;
    own = maker_.make(item.id, run, sources, target);
  }
  for (std::size_t view = 0; view < own.objects.size(); ++view)
    draft.batch.views[view * sources.size()].objects[index] = std::move(own.objects[view]);
  for (std::size_t view = 0; view < own.images.size(); ++view)
    draft.batch.views[view * sources.size()].masks[index] = std::move(own.images[view]);
}

}  // namespace lumi_pack::load
