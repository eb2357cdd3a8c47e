#pragma once

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include <array>
#include <exception>
#include <utility>

#include "lumi_pack/detail/tensors.hpp"
#include "lumi_pack/error.hpp"
#include "lumi_pack/loader.hpp"

// The Loader for libtorch. It is all in this header and names no vendor, so it takes whichever libtorch the
// program is built with: ROCm, CUDA or CPU.
namespace lumi_pack {

struct TorchOptions {
  c10::Device device = c10::kCPU;  ///< ROCm builds call their GPUs `kCUDA` too.
  std::optional<bool> pin_memory;  ///< By default, for a GPU `device`. Never without a GPU.
};

/// The labelled objects in one picture, in its pixels. A batch's tensors of one type share one allocation.
struct TorchObjects {
  at::Tensor boxes;                  ///< float32 (N, 4): x1, y1, x2, y2.
  at::Tensor labels;                 ///< int64 (N).
  std::vector<at::Tensor> polygons;  ///< float32 (points, 2) for each object, if the dataset has outlines.
  at::Tensor keypoints;              ///< float32 (N, K, 3). Undefined if the dataset has none.
  std::vector<std::vector<std::int64_t>> polygon_parts;  ///< As in Objects.
  std::map<std::string, at::Tensor> keys;                ///< int64 (N) each.
  std::int64_t image_id = -1;
  at::Tensor area;   ///< float32 (N).
  at::Tensor masks;  ///< uint8 (N, H, W). Undefined unless the dataset has instance masks.
};

struct TorchImages {
  at::Tensor data;                       ///< NCHW; `channels_last` changes only its strides.
  std::vector<at::Tensor> ragged;        ///< CHW each, in place of `data`, if the loader is `ragged`.
  std::vector<TorchObjects> objects;     ///< Of each picture. Empty unless the dataset is for detection.
  at::Tensor masks;                      ///< int64 (N, H, W). Undefined unless labels are masks.
  std::vector<at::Tensor> ragged_masks;  ///< (H, W) each, in place of `masks`, with `ragged` or `pad_to`.
  std::vector<Shape> sizes;              ///< These two are as in Images.
  std::vector<std::array<double, 9>> geometry;
};

/// The values of a Column as tensors. It is empty for texts, and for arrays of a type that torch lacks.
struct TorchColumn {
  /// Numbers (N) or (N, K) in the field's type, int64 masks (N, H, W), pictures NCHW, or arrays (N, ...).
  at::Tensor data;
  std::vector<at::Tensor> ragged;  ///< In place of `data`, if the values differ in shape.
  std::vector<TorchObjects> objects;
};

/// Belongs to whoever holds it, and may outlive its loader.
struct TorchBatch {
  std::vector<TorchImages> views;  ///< As in Batch.
  at::Tensor labels;               ///< int64 (N).
  at::Tensor ids;                  ///< int64 (N). They stay in host memory.
  std::size_t padding = 0;
  std::vector<Column> fields;  ///< These two are as in Batch, and stay in host memory.
  std::vector<std::string> names;
  std::vector<TorchColumn> columns;   ///< One for each of `fields`, on the device.
  std::vector<Shape> original_sizes;  ///< As in Batch.

  [[nodiscard]] const at::Tensor& images() const { return views.at(0).data; }
};

/// A Loader that yields tensors, and whose members mean what Loader's do. For a GPU, pictures are decoded
/// into pinned memory, cross the bus in their stored type on a side stream one batch ahead, and are converted
/// there.
class TorchLoader {
 public:
  /// Throws UsageError for bad options, or for a GPU that libtorch does not find.
  TorchLoader(const Dataset& dataset, LoaderOptions options, const TorchOptions& torch = {})
      : side_(side_stream(torch.device)),
        pin_(torch.pin_memory.value_or(torch.device.is_cuda()) && at::hasCUDA()),
        ragged_(options.ragged),
        padded_(options.pad_to > 0),
        keypoint_count_(dataset.schema().keypoint_count),
        loader_(dataset, host_options(dataset, std::move(options))) {}

  [[nodiscard]] std::size_t size() const { return loader_.size(); }
  [[nodiscard]] std::uint64_t epoch() const { return loader_.epoch(); }
  [[nodiscard]] LoaderStats stats() const { return loader_.stats(); }
  [[nodiscard]] std::string state_dict() const { return loader_.state_dict(); }

  void load_state_dict(std::string_view state) {
    loader_.load_state_dict(state);
    begin_pass();
  }
  void set_epoch(std::uint64_t epoch) {
    loader_.set_epoch(epoch);
    begin_pass();
  }
  void start() {
    loader_.start();
    begin_pass();
  }
  void stop() noexcept { loader_.stop(); }

  /// Waits for a batch; nullopt at the end of the epoch. Its tensors are ready for work on the calling
  /// thread's current stream.
  [[nodiscard]] std::optional<TorchBatch> next() {
    if (ahead_ && ahead_->error) std::rethrow_exception(ahead_->error);
    Sent sent = ahead_ ? *std::exchange(ahead_, std::nullopt) : send();
    const bool was_first = std::exchange(is_first_, !sent.batch);
    sent.batch ? loader_.confirm(sent.position) : loader_.confirm_end();
    if (!sent.batch || !side_) return std::move(sent.batch);

    const c10::impl::VirtualGuardImpl backend(side_->device_type());
    const c10::Stream consumer = backend.getStream(side_->device());
    sent.done->block(consumer);
    for (const at::Tensor& tensor : sent.tensors) {
      backend.recordDataPtrOnStream(tensor.storage().data_ptr(), consumer);
    }
    // Not after the first batch, which is often only a peek.
    if (!was_first) send_ahead();
    return std::move(sent.batch);
  }

  /// Makes `for (TorchBatch& batch : loader)` one pass.
  struct Iterator {
    TorchLoader* loader;
    std::optional<TorchBatch> batch;

    TorchBatch& operator*() { return *batch; }
    void operator++() { batch = loader->next(); }
    bool operator==(std::default_sentinel_t /*end*/) const { return !batch; }
  };
  [[nodiscard]] Iterator begin() {
    start();
    return {this, next()};
  }
  [[nodiscard]] static std::default_sentinel_t end() { return {}; }

 private:
  struct Sent {
    std::optional<TorchBatch> batch;
    PassPosition position;
    std::vector<at::Tensor> tensors;  // Those of `batch` that are on the device.
    std::optional<c10::Event> done;
    std::exception_ptr error;  // It is thrown in its own turn.
  };

  static std::optional<c10::Stream> side_stream(c10::Device device) {
    if (device.is_cpu()) return std::nullopt;
    if (device.is_cuda() && !at::hasCUDA()) {
      throw UsageError("the device is " + device.str() + ", but this libtorch finds no GPU");
    }
    const c10::DeviceGuard guard(device);
    return c10::impl::VirtualGuardImpl(device.type()).getStreamFromGlobalPool(guard.current_device());
  }

  LoaderOptions host_options(const Dataset& dataset, LoaderOptions options) {
    if (pin_ && !options.allocator) {
      options.allocator = [](std::size_t size) {
        const at::Tensor bytes =
            at::empty({static_cast<std::int64_t>(size)}, at::dtype(at::kByte).pinned_memory(true));
        return std::shared_ptr<std::uint8_t>(bytes.data_ptr<std::uint8_t>(), torch_detail::Pinned{bytes});
      };
    }
    if (options.views.empty()) options.views.emplace_back();
    conversions_.resize(options.views.size());
    if (!side_ || padded_) return options;   // Padding is zero after the conversions.
    std::ignore = Loader(dataset, options);  // Checks the steps that are about to be taken out.
    for (std::size_t view = 0; view < options.views.size(); ++view) {
      Transform& steps = options.views[view];
      steps.insert(steps.begin(), options.transform.begin(), options.transform.end());
      conversions_[view] = torch_detail::take_conversions(steps);
    }
    options.transform.clear();
    return options;
  }

  void begin_pass() {
    ahead_.reset();
    is_first_ = true;
  }

  void send_ahead() {
    try {
      ahead_ = send();
    } catch (...) {
      ahead_.emplace().error = std::current_exception();
    }
  }

  Sent send() {
    const c10::OptionalStreamGuard guard(side_);
    std::optional<Batch> host = loader_.take();
    Sent sent;
    if (!host) return sent;
    sent.position = host->position;
    TorchBatch& batch = sent.batch.emplace();
    const std::size_t pictures_per_view = host->views.size() / conversions_.size();
    for (std::size_t i = 0; i < host->views.size(); ++i) {
      batch.views.push_back(send(host->views[i], conversions_[i / pictures_per_view], sent));
    }
    batch.labels = send(host->labels.data(), {std::ssize(host->labels)}, sent);
    batch.ids = torch_detail::copy_of(host->ids.data(), {std::ssize(host->ids)}, false);
    batch.padding = host->padding;
    for (const Column& column : host->fields) batch.columns.push_back(send(column, sent));
    batch.fields = std::move(host->fields);
    batch.names = std::move(host->names);
    batch.original_sizes = std::move(host->original_sizes);
    if (side_) sent.done.emplace(side_->device_type()).record(*side_);
    return sent;
  }

  TorchImages send(const Images& host, const Transform& conversions, Sent& sent) const {
    const auto finish = [&](const at::Tensor& part, Shape shape) {
      const at::Tensor pictures = torch_detail::as_nchw(part, shape, host.channels_last);
      return sent.tensors.emplace_back(torch_detail::convert(pictures, host.dtype, conversions, pin_));
    };
    TorchImages images{.sizes = host.sizes, .geometry = host.geometry};
    const at::Tensor all = to_device(torch_detail::flat(host));
    if (!ragged_) images.data = finish(all, host.shapes.front());
    for (std::int64_t i = 0, start = 0; ragged_ && i < std::ssize(host.shapes); ++i) {
      const auto length = static_cast<std::int64_t>(host.shapes[i].elements());
      images.ragged.push_back(finish(all.narrow(0, start, length), host.shapes[i])[0]);
      start += length;
    }
    if (!host.objects.empty()) images.objects = send(host.objects, keypoint_count_, sent);
    if (host.masks.empty()) return images;

    const TorchColumn masks = send(host.masks, FieldType::mask, sent);
    if (!ragged_ && !padded_) images.masks = masks.data;
    if (ragged_ || padded_) images.ragged_masks = masks.data.defined() ? masks.data.unbind() : masks.ragged;
    return images;
  }

  TorchColumn send(const Column& host, Sent& sent) const {
    const Field& field = host.field;
    if (!host.objects.empty()) return {.objects = send(host.objects, field.objects.keypoint_count, sent)};
    if (!host.images.empty()) return send(host.images, field.type, sent);
    if (field.type == FieldType::npy) return send_arrays(host.texts, sent);
    if (!host.texts.empty()) return {};
    at::Tensor numbers = host.reals.empty() ? send(host.integers.data(), {std::ssize(host.integers)}, sent)
                                            : send(host.reals.data(), {std::ssize(host.reals)}, sent);
    if (field.type == FieldType::boolean) numbers = numbers.to(at::kBool);
    if (field.type == FieldType::float32) numbers = numbers.to(at::kFloat);
    return {sent.tensors.emplace_back(field.length > 0 ? numbers.view({-1, field.length}) : numbers)};
  }

  // Masks cross as they are stored, and are widened on the device.
  TorchColumn send(const std::vector<Image>& host, FieldType type, Sent& sent) const {
    const bool are_masks = type == FieldType::mask;
    torch_detail::Gathered<std::uint8_t> all;
    const DType dtype = host[0].dtype;
    const int bytes = static_cast<int>(element_bytes(dtype));
    for (const Image& image : host)
      all.add(image.pixels, {image.shape.height, image.shape.width, image.shape.channels * bytes});
    return column_of(all, send(all, sent), [&](const at::Tensor& part) {
      const at::Tensor values = part.view(torch_detail::scalar_type(dtype));
      return are_masks ? sent.tensors.emplace_back(values.squeeze(-1).to(at::kLong)) : values.movedim(-1, -3);
    });
  }

  // They cross as bytes too, with those of an item along a last axis.
  TorchColumn send_arrays(const std::vector<std::string>& files, Sent& sent) const {
    torch_detail::Gathered<std::uint8_t> all;
    std::optional<at::ScalarType> type;
    for (const std::string& file : files) {
      const std::optional<Array> array = parse_array(file);
      const std::optional<at::ScalarType> own = array ? torch_detail::scalar_type(*array) : std::nullopt;
      if (!own || type.value_or(*own) != own) return {};
      type = own;
      std::vector<std::int64_t> sizes(array->shape.begin(), array->shape.end());
      sizes.push_back(static_cast<std::int64_t>(array->item_bytes));
      all.add(array->data, sizes);
    }
    return column_of(all, send(all, sent),
                     [&](const at::Tensor& part) { return part.view(*type).squeeze(-1); });
  }

  template <class Finish>
  static TorchColumn column_of(const torch_detail::Gathered<std::uint8_t>& all, const at::Tensor& row,
                               Finish finish) {
    if (const at::Tensor stack = all.stack_of(row); stack.defined()) return {finish(stack)};
    TorchColumn column{.ragged = all.parts_of(row)};
    for (at::Tensor& part : column.ragged) part = finish(part);
    return column;
  }

  // A copy costs the same for a few bytes as for many, so all floats cross in one, and all integers in one.
  std::vector<TorchObjects> send(const std::vector<Objects>& pictures, std::int64_t keypoint_count,
                                 Sent& sent) const {
    torch_detail::Gathered<float> floats;
    torch_detail::Gathered<std::int64_t> integers;
    for (const Objects& host : pictures) {
      const std::int64_t count = std::ssize(host.labels);
      floats.add(host.boxes, {count, 4});
      floats.add(host.areas, {count});
      for (const auto& points : host.polygons) floats.add(points, {std::ssize(points), 2});
      std::vector<std::array<float, 3>> points;
      for (const auto& own : host.keypoints) points.insert(points.end(), own.begin(), own.end());
      if (keypoint_count > 0) floats.add(points, {count, keypoint_count, 3});
      integers.add(host.labels, {count});
      for (const auto& [name, values] : host.keys) integers.add(values, {count});
    }
    const std::vector<at::Tensor> float_parts = floats.parts_of(send(floats, sent));
    const std::vector<at::Tensor> integer_parts = integers.parts_of(send(integers, sent));

    std::vector<TorchObjects> result;
    auto next_floats = float_parts.begin();
    auto next_integers = integer_parts.begin();
    for (const Objects& host : pictures) {
      TorchObjects& objects = result.emplace_back();
      objects.boxes = *next_floats++;
      objects.area = *next_floats++;
      if (const Shape& shape = host.mask_shape; shape.width > 0)
        objects.masks = send(host.masks.data(), {std::ssize(host.labels), shape.height, shape.width}, sent);
      while (objects.polygons.size() < host.polygons.size()) objects.polygons.push_back(*next_floats++);
      if (keypoint_count > 0) objects.keypoints = *next_floats++;
      objects.labels = *next_integers++;
      for (const auto& [name, values] : host.keys) objects.keys[name] = *next_integers++;
      objects.polygon_parts = host.polygon_parts;
      objects.image_id = host.image_id;
    }
    return result;
  }

  template <class T>
  at::Tensor send(const torch_detail::Gathered<T>& host, Sent& sent) const {
    return send(host.values().data(), {std::ssize(host.values())}, sent);
  }

  template <class T>
  at::Tensor send(const T* values, at::IntArrayRef sizes, Sent& sent) const {
    return sent.tensors.emplace_back(to_device(torch_detail::copy_of(values, sizes, pin_)));
  }

  [[nodiscard]] at::Tensor to_device(const at::Tensor& host) const {
    return side_ ? host.to(side_->device(), /*non_blocking=*/true) : host;
  }

  std::optional<c10::Stream> side_;  // Empty for the CPU.
  bool pin_;
  bool ragged_;
  bool padded_;
  std::int64_t keypoint_count_;
  std::vector<Transform> conversions_;  // For each view, the steps that are left to the device.
  Loader loader_;

  std::optional<Sent> ahead_;
  bool is_first_ = true;
};

}  // namespace lumi_pack
