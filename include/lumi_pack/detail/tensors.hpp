#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <c10/util/accumulate.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <vector>

#include "lumi_pack/array.hpp"
#include "lumi_pack/batch.hpp"
#include "lumi_pack/detail/arithmetic.hpp"
#include "lumi_pack/detail/steps.hpp"

// How torch.hpp turns a batch's memory into tensors and converts them. Not part of the API.
namespace lumi_pack::torch_detail {

inline at::ScalarType scalar_type(DType dtype) {
  return std::array{
      at::kByte, at::kFloat, at::kHalf, at::kBFloat16, at::kUInt16, at::kShort, at::kInt}[static_cast<int>(
      dtype)];
}

template <class T>
at::Tensor copy_of(const T* values, at::IntArrayRef sizes, bool pin) {
  at::Tensor tensor = at::empty(sizes, at::dtype<T>().pinned_memory(pin));
  std::copy_n(values, tensor.numel(), tensor.data_ptr<T>());
  return tensor;
}

/// Many small arrays in one row, so that they cross to a device in one copy.
template <class T>
class Gathered {
 public:
  /// The items of `array` are values of type T, or std::arrays of them.
  template <class Items>
  void add(const Items& array, std::vector<std::int64_t> sizes) {
    const std::int64_t length = c10::multiply_integers(sizes);
    const auto* first = reinterpret_cast<const T*>(array.data());
    values_.insert(values_.end(), first, first + length);
    lengths_.push_back(length);
    sizes_.push_back(std::move(sizes));
  }

  [[nodiscard]] const std::vector<T>& values() const { return values_; }

  /// `row`, a copy of `values()`, with the arrays along a new first axis. Undefined if their sizes differ.
  [[nodiscard]] at::Tensor stack_of(const at::Tensor& row) const {
    if (std::ranges::count(sizes_, sizes_.front()) != std::ssize(sizes_)) return {};
    std::vector<std::int64_t> sizes = sizes_.front();
    sizes.insert(sizes.begin(), std::ssize(sizes_));
    return row.view(sizes);
  }

  /// Cuts `row`, a copy of `values()`, into the arrays that were added.
  [[nodiscard]] std::vector<at::Tensor> parts_of(const at::Tensor& row) const {
    // The parts of a plain split would count as modified by autograd when one of them is.
    std::vector<at::Tensor> parts = row.unsafe_split_with_sizes(lengths_);
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = parts[i].view(sizes_[i]);
    return parts;
  }

 private:
  std::vector<T> values_;
  std::vector<std::int64_t> lengths_;
  std::vector<std::vector<std::int64_t>> sizes_;
};

/// Takes the steps that convert values out of `steps`, if only flips, with which they commute, follow them.
inline Transform take_conversions(Transform& steps) {
  using enum detail::StepTraits::Effect;
  const auto is_conversion = [](const Step& step) { return detail::traits_of(step).effect == converts; };
  const auto commutes = [&](const Step& step) {
    const auto effect = detail::traits_of(step).effect;
    return effect == converts || effect == mirrors || effect == labels;
  };
  if (!std::all_of(std::ranges::find_if(steps, is_conversion), steps.end(), commutes)) return {};
  Transform taken;
  std::ranges::copy_if(steps, std::back_inserter(taken), is_conversion);
  std::erase_if(steps, is_conversion);
  return taken;
}

/// Applies what `take_conversions` took to NCHW pictures of that type, on the device that they are on.
inline at::Tensor convert(at::Tensor images, DType input, const Transform& steps, bool pin) {
  using enum detail::Arithmetic::Kind;
  if (steps.empty()) return images;
  for (const auto& [kind, dtype, numbers] : detail::arithmetic_of(steps, input, images.size(1))) {
    if (kind == cast) images = images.to(scalar_type(dtype));
    if (kind == multiply) images.mul_(numbers[0]);
    if (kind != subtract && kind != divide) continue;
    // A tensor, since a GPU would multiply by the reciprocal of a plain number, which changes the last bit.
    const at::Tensor operand = numbers.size() == 1 ? images.new_full({}, numbers[0])
                                                   : copy_of(numbers.data(), {std::ssize(numbers), 1, 1}, pin)
                                                         .to(images.device(), /*non_blocking=*/true)
                                                         .to(images.scalar_type());
    kind == subtract ? images.sub_(operand) : images.div_(operand);
  }
  return images;
}

/// The type of an array's items, unless torch lacks that or their order.
inline std::optional<at::ScalarType> scalar_type(const Array& array) {
  static const std::map<std::string, at::ScalarType> types{
      {"|b1", at::kBool}, {"|u1", at::kByte}, {"|i1", at::kChar},  {"<i2", at::kShort}, {"<i4", at::kInt},
      {"<i8", at::kLong}, {"<f2", at::kHalf}, {"<f4", at::kFloat}, {"<f8", at::kDouble}};
  const auto type = types.find(array.dtype);
  return type == types.end() || array.fortran_order ? std::nullopt : std::optional(type->second);
}

/// The deleter of pinned batch memory. Only torch's own tensor is kept from reuse until its copy is done.
struct Pinned {
  at::Tensor bytes;
  void operator()(std::uint8_t* /*data*/) { bytes.reset(); }
};

/// The pictures of `images` in one row, without a copy.
inline at::Tensor flat(const Images& images) {
  const at::ScalarType type = scalar_type(images.dtype);
  if (const auto* pinned = std::get_deleter<Pinned>(images.data)) return pinned->bytes.view(type);
  std::int64_t elements = 0;
  for (const Shape& shape : images.shapes) elements += static_cast<std::int64_t>(shape.elements());
  return at::from_blob(images.data.get(), {elements}, [owner = images.data](void*) {}, at::dtype(type));
}

inline at::Tensor as_nchw(const at::Tensor& flat, Shape shape, bool channels_last) {
  if (!channels_last) return flat.view({-1, shape.channels, shape.height, shape.width});
  return flat.view({-1, shape.height, shape.width, shape.channels}).permute({0, 3, 1, 2});
}

}  // namespace lumi_pack::torch_detail
