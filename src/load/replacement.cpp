// Puts another sample in the place of a damaged one. A batch's memory is laid out before its pictures are
// read, so a replacement of another size means laying it out again.
#include <algorithm>
#include <cstring>

#include "load/batch_maker.hpp"

namespace lumi_pack::load {
namespace {

constexpr int replacement_attempts = 64;

}  // namespace

bool BatchMaker::fits(const Draft& draft, std::size_t index, const Item& item) const try {
  for (std::size_t output = 0; output < outputs_; ++output) {
    const Shape size = output_shape(draft, item, output);
    const Shape& room = draft.batch.views[output].shapes[index];
    if (pad_to_ > 0 ? size.height > room.height || size.width > room.width : size != room) return false;
  }
  return true;
} catch (const Error&) {
  return false;
}

void BatchMaker::make_room(Draft& draft, std::size_t index, const Item& item) const {
  for (std::size_t output = 0; output < outputs_; ++output) {
    const Images old = draft.batch.views[output];
    const std::vector<std::uint8_t*> sources = draft.targets[output];
    std::vector<Shape> shapes = old.sizes;
    shapes[index] = output_shape(draft, item, output);
    if (shapes == old.sizes) continue;
    if (!ragged_) std::ranges::fill(shapes, Shape(shapes[index]));
    give_room(draft, output, shapes);
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      if (i == index || draft.errors[i]) continue;
      std::memcpy(draft.targets[output][i], sources[i], shapes[i].elements() * element_bytes(old.dtype));
    }
  }
}

bool BatchMaker::replace(Draft& draft, std::size_t index, std::span<const Item> candidates) const {
  const Item damaged = draft.items[index];
  const bool any_size = ragged_ || std::ranges::count(draft.errors, nullptr) == 0;
  std::uint32_t repeat = 0;  // The replacement makes random choices of its own.
  const auto serves = [&](const Item& candidate) {
    return candidate.id != damaged.id && (any_size || fits(draft, index, {candidate.id, repeat}));
  };
  io::Random random{seed_, draft.epoch, damaged.id, damaged.repeat, replacement_stream};
  for (int attempt = 0; attempt < replacement_attempts; ++attempt) {
    const auto start = candidates.begin() + random.below(candidates.size());
    repeat = static_cast<std::uint32_t>(random.next());
    auto found = std::find_if(start, candidates.end(), serves);
    if (found == candidates.end()) {
      found = std::find_if(candidates.begin(), start, serves);
      if (found == start) return false;
    }
    try {
      if (any_size) make_room(draft, index, {found->id, repeat});
      for (std::size_t output = 0; output < outputs_; ++output)
        draft.batch.views[output].sizes[index] = output_shape(draft, {found->id, repeat}, output);
      assign(draft, index, {found->id, repeat});
      fill(draft, index, split_->read_run(found->id));
      draft.errors[index] = nullptr;
      return true;
    } catch (const Error&) {
      continue;  // Damaged too. It is reported when its own turn comes.
    }
  }
  return false;
}

}  // namespace lumi_pack::load
