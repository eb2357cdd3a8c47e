// Puts another sample in the place of a damaged one. A batch's memory is laid out before its pictures are
// read, so a replacement of another size means laying it out again.
#include <algorithm>
#include <cstring>

#include "load/batch_maker.hpp"

namespace lumi_pack::load {
namespace {

constexpr int replacement_attempts = 64;
// The search for one that fits the batch gives up after so many.
constexpr std::uint64_t most_looks = 1 << 20;

}  // namespace

bool BatchMaker::fits(const Draft& draft, std::size_t index, const Pick& pick) const try {
  for (std::size_t output = 0; output < outputs_; ++output) {
    const Shape size = output_shape(draft, pick, output);
    const Shape& room = draft.batch.views[output].shapes[index];
    if (pad_to_ > 0 ? size.height > room.height || size.width > room.width : size != room) return false;
  }
  return true;
} catch (const Error&) {
  return false;
}

void BatchMaker::make_room(Draft& draft, std::size_t index, const Pick& pick) const {
  for (std::size_t output = 0; output < outputs_; ++output) {
    const Images old = draft.batch.views[output];
    const std::vector<std::size_t> old_offsets = draft.offsets[output];
    std::vector<Shape> shapes = old.sizes;
    shapes[index] = output_shape(draft, pick, output);
    if (shapes == old.sizes) continue;
    if (!ragged_) std::ranges::fill(shapes, Shape(shapes[index]));
    lay_out(draft, output, shapes);
    give_memory(draft, output);
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      if (i == index || draft.errors[i]) continue;
      std::memcpy(draft.target(output, i), old.data.get() + old_offsets[i],
                  shapes[i].elements() * element_bytes(old.dtype));
    }
  }
}

bool BatchMaker::replace(Draft& draft, std::size_t index, const Candidates& candidates) const {
  const Pick damaged = draft.picks[index];
  const bool any_size = ragged_ || std::ranges::count(draft.errors, nullptr) == 0;
  io::Random random{seed_, draft.epoch, damaged.row.id, damaged.repeat, replacement_stream};
  const auto find_one = [&]() -> std::optional<Pick> {
    const std::uint64_t start = random.below(candidates.count);
    const auto repeat = static_cast<std::uint32_t>(random.next());  // It makes random choices of its own.
    for (std::uint64_t look = 0; look < std::min(candidates.count, most_looks); ++look) {
      Pick pick{candidates.row((start + look) % candidates.count), repeat};
      if (pick.row.id != damaged.row.id && (any_size || fits(draft, index, pick))) return pick;
    }
    return std::nullopt;
  };
  for (int attempt = 0; attempt < replacement_attempts; ++attempt) {
    const std::optional<Pick> found = find_one();
    if (!found) return false;
    try {
      if (any_size) make_room(draft, index, *found);
      for (std::size_t output = 0; output < outputs_; ++output)
        draft.batch.views[output].sizes[index] = output_shape(draft, *found, output);
      draft.picks[index] = *found;
      fill(draft, index, split_->read_run(found->row));
      draft.errors[index] = nullptr;
      return true;
    } catch (const Error&) {
      continue;  // Damaged too. It is reported when its own turn comes.
    }
  }
  return false;
}

}  // namespace lumi_pack::load
