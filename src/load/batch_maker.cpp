#include "load/batch_maker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <new>

#include "image/codecs/decode.hpp"
#include "layout/common/values.hpp"
#include "load/buffer_pool.hpp"
#include "transform/mask_reader.hpp"

namespace lumi_pack::load {
namespace {

Allocator plain_allocator() {
  return [pool = BufferPool(BufferPool::OnFork::copy)](std::size_t bytes) { return pool.take(bytes); };
}

}  // namespace

BatchMaker::BatchMaker(std::shared_ptr<const dataset::Split> split, Mode mode, int label_offset,
                       const LoaderOptions& options)
    : split_(std::move(split)),
      label_offset_(label_offset),
      seed_(options.seed),
      channels_last_(options.channels_last),
      ragged_(options.ragged || options.undecoded),
      undecoded_(options.undecoded),
      decodes_on_trial_(options.max_bad_samples > 0 && !split_->checked),
      allocator_(options.allocator ? options.allocator : plain_allocator()) {
  const transform::PipelineOptions common{mode, options.channels_last, options.dct_scaling,
                                          split_->schema.flip_idx};
  if (undecoded_) {
    views_.emplace_back(Transform{}, common);
    return;
  }
  if (options.views.empty()) views_.emplace_back(options.transform, common);
  for (const Transform& view : options.views) {
    Transform steps = options.transform;
    steps.insert(steps.end(), view.begin(), view.end());
    views_.emplace_back(steps, common);
  }
  for (const transform::Pipeline& view : views_) samples_ = std::max(samples_, view.wants().samples);
  if (samples_ > 0 && !split_->schema.detection)
    throw UsageError("Mosaic needs a dataset whose labels are objects, since it mixes several pictures");
}

io::Random BatchMaker::choices(std::uint64_t epoch, const Item& item, std::size_t view) const {
  return {seed_, epoch, item.id, item.repeat, view};
}

Shape BatchMaker::output_shape(std::uint64_t epoch, const Item& item, std::size_t view) const {
  if (undecoded_) return undecoded_shape(item.id);
  if (const auto fixed = views_[view].fixed_shape()) return *fixed;
  const Shape input = split_->shape(item.id);
  return split_->naming(item.id,
                        [&] { return views_[view].output_shape(input, choices(epoch, item, view)); });
}

std::vector<Shape> BatchMaker::output_shapes(std::size_t view, Draft& draft) const {
  std::vector<Shape> shapes(draft.items.size());
  std::optional<std::size_t> first_good;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    try {
      shapes[i] = output_shape(draft.epoch, draft.items[i], view);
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
  for (const Field& field : split_->label_fields)
    draft.batch.fields.push_back(layout::make_column(field, count));
  draft.targets.resize(views_.size());
  for (const transform::Pipeline& view : views_) {
    Images& images =
        draft.batch.views.emplace_back(Images{.dtype = view.dtype(), .channels_last = channels_last_});
    if (split_->schema.detection && !undecoded_) images.objects.resize(count);
    if (split_->schema.masks && !undecoded_) images.masks.resize(count);
  }
  return draft;
}

void BatchMaker::give_room(Draft& draft, std::size_t view, std::vector<Shape> shapes) const {
  Images& images = draft.batch.views[view];
  images.shapes = std::move(shapes);
  std::size_t elements = 0;
  for (const Shape& shape : images.shapes) elements += shape.elements();
  images.data = allocator_(elements * element_bytes(images.dtype));
  if (!images.data) throw std::bad_alloc();
  std::uint8_t* next = images.data.get();
  draft.targets[view].clear();
  for (const Shape& shape : images.shapes) {
    draft.targets[view].push_back(next);
    next += shape.elements() * element_bytes(images.dtype);
  }
}

Draft BatchMaker::draft(std::uint64_t epoch, std::span<const Visit> visits) const {
  Draft draft = blank(epoch, visits.size());
  for (std::size_t i = 0; i < visits.size(); ++i) assign(draft, i, visits[i].item);
  for (std::size_t view = 0; view < views_.size(); ++view) give_room(draft, view, output_shapes(view, draft));
  return draft;
}

image::Source BatchMaker::source_of(std::uint32_t id, io::ByteSpan run) const {
  image::Source source = split_->source(id, run);
  if (views_.front().wants().upright && !source.upright && source.encoding == image::Encoding::file) {
    source.upright = true;
    source.shape = split_->naming(id, [&] { return image::probe(source.bytes, true); });
  }
  return source;
}

void BatchMaker::fill(Draft& draft, std::size_t index, io::ByteSpan run,
                      std::span<const Partner> partners) const {
  const Item& item = draft.items[index];
  draft.batch.names[index] = split_->samples.name(item.id);
  for (Column& column : draft.batch.fields) split_->set_value(column, index, item.id, run);
  if (undecoded_) return fill_undecoded(draft, index, run);
  const image::Source source = source_of(item.id, run);
  std::vector<transform::Pipeline::View> views;
  views.reserve(views_.size());
  for (std::size_t view = 0; view < views_.size(); ++view) {
    Images& images = draft.batch.views[view];
    Objects* objects = images.objects.empty() ? nullptr : &images.objects[index];
    if (objects) *objects = split_->objects(item.id, source.shape, label_offset_);
    views.push_back({&views_[view], choices(draft.epoch, item, view), objects, draft.targets[view][index]});
    if (split_->schema.masks)
      views.back().mask_out = transform::mask_room(images.masks[index], images.shapes[index]);
  }
  const Image mask = split_->schema.masks ? split_->mask(item.id, run, source.shape) : Image();
  split_->naming(item.id, [&] {
    // An archive that is read in place can change between the look at a picture's size and this.
    for (std::size_t view = 0; view < views_.size(); ++view) {
      if (views_[view].fixed_shape()) continue;
      const Shape shape = views_[view].output_shape(source.shape, views[view].random);
      Shape& room = draft.batch.views[view].shapes[index];
      // An EXIF rotation that the index ignores only swaps the sides.
      if (ragged_ && views_[view].wants().upright && shape.elements() == room.elements()) room = shape;
      if (shape != room) throw DataError("has changed its size");
    }
    if (samples_ > 0) return run_with_partners(source, partners, views);
    transform::Pipeline::run(source, views, transform::mask_reader(mask));
  });
}

}  // namespace lumi_pack::load
