#include "transform/render.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "image/kernels/channels.hpp"

namespace lumi_pack::image {
namespace {

/// Which of `size` pixels a padded picture shows at `position`, or -1 for the fill.
int padded_source(int position, int size, PaddingMode mode) {
  if (position >= 0 && position < size) return position;
  if (mode == PaddingMode::constant) return -1;
  if (mode == PaddingMode::edge || size == 1) return std::clamp(position, 0, size - 1);
  const int repeat = mode == PaddingMode::symmetric ? 1 : 0;
  const int period = 2 * (size - 1 + repeat);
  const int phase = (position % period + period) % period;
  return phase < size ? phase : period - phase - repeat;
}

/// The first and the count of the pixels that a stretch of a padded picture shows: at least one.
std::pair<int, int> padded_reach(int first, int count, int size, PaddingMode mode) {
  if (mode == PaddingMode::constant) mode = PaddingMode::edge;
  int low = size;
  int high = 0;
  for (int position = first; position < first + count; ++position) {
    low = std::min(low, padded_source(position, size, mode));
    high = std::max(high, padded_source(position, size, mode));
  }
  return {low, high - low + 1};
}

/// The part of a move's input that `part` of its output depends on.
Rect needs(const Move& move, const Rect& part) {
  return std::visit(
      Overloaded{
          [&](const Crop& crop) {
            return Rect{part.x + crop.rect.x, part.y + crop.rect.y, part.width, part.height};
          },
          [&](const Pad& pad) {
            const auto [x, width] = padded_reach(part.x - pad.left, part.width, move.input.width, pad.mode);
            const auto [y, height] = padded_reach(part.y - pad.top, part.height, move.input.height, pad.mode);
            return Rect{x, y, width, height};
          },
          [&](const Resample& resample) { return resample.needs(part); },
          [&](const Flip& flip) {
            return flip.horizontal ? Rect{move.input.width - part.right(), part.y, part.width, part.height}
                                   : Rect{part.x, move.input.height - part.bottom(), part.width, part.height};
          },
          [&](const Desaturate&) { return part; }},
      move.action);
}

/// Gives `part` of the padded picture. `from` is `have` of the unpadded one.
Planes add_padding(const Planes& from, const Rect& have, const Move& move, const Rect& part,
                   Scratch& scratch) {
  const Pad& pad = std::get<Pad>(move.action);
  const Planes to = scratch.planes(part.width, part.height, move.output.channels);
  const int shift = part.x - pad.left;
  const int begin = std::clamp(-shift, 0, part.width);
  const int end = std::clamp(move.input.width - shift, 0, part.width);
  for (int channel = 0; channel < to.channels; ++channel) {
    for (int y = 0; y < to.height; ++y) {
      std::uint8_t* out = to.row(channel, y);
      if (pad.mode == PaddingMode::constant) std::memset(out, pad.fill[channel], part.width);
      const int source_y = padded_source(part.y + y - pad.top, move.input.height, pad.mode);
      if (source_y < 0) continue;
      const std::uint8_t* in = from.row(channel, source_y - have.y);
      if (begin < end) std::memcpy(out + begin, in + (begin + shift - have.x), end - begin);
      if (pad.mode == PaddingMode::constant) continue;
      for (const auto& [left, right] : {std::pair{0, begin}, std::pair{end, part.width}})
        for (int x = left; x < right; ++x)
          out[x] = in[padded_source(x + shift, move.input.width, pad.mode) - have.x];
    }
  }
  return to;
}

/// If the plan begins by shrinking a crop to half or less, makes it begin from a smaller decode, and returns
/// by how much that is reduced.
int reduce_first_resize(const Picture& picture, Plan& plan) {
  Rect crop{0, 0, picture.shape().width, picture.shape().height};
  auto move = plan.moves.begin();
  for (; move != plan.moves.end() && std::holds_alternative<Crop>(move->action); ++move) {
    const Rect& inner = std::get<Crop>(move->action).rect;
    crop = {crop.x + inner.x, crop.y + inner.y, inner.width, inner.height};
  }
  auto* resample = move == plan.moves.end() ? nullptr : std::get_if<Resample>(&move->action);
  if (resample == nullptr) return 1;
  int reduction = picture.max_reduction();
  while (reduction > 1 &&
         (crop.width < reduction * move->output.width || crop.height < reduction * move->output.height))
    reduction /= 2;
  if (reduction == 1) return 1;

  const auto reduce = [&](Axis& axis, int start) {
    const int first = start / reduction;
    axis = {divide_up(start + axis.input, reduction) - first, axis.output, 1.0 * start / reduction - first,
            1.0 * axis.input / reduction};
    return first;
  };
  const auto [overhang_x, overhang_y] = picture.overhang(reduction);
  const int x = reduce(resample->x, crop.x + overhang_x);
  const int y = reduce(resample->y, crop.y + overhang_y);
  const Move reduced_crop{Crop{{x, y, resample->x.input, resample->y.input}}};
  plan.moves.insert(plan.moves.erase(plan.moves.begin(), move), reduced_crop);
  return reduction;
}

}  // namespace

std::optional<Rendered> render(const Picture& picture, Mode mode, Plan plan, bool dct_scaling,
                               const Planes* target, Scratch& scratch) {
  const int reduction = dct_scaling ? reduce_first_resize(picture, plan) : 1;
  const std::vector<Move>& moves = plan.moves;

  // parts[i] is what is needed of the input of move i. With those known, a crop has nothing left to do.
  auto* parts = scratch.take<Rect>(moves.size() + 1);
  parts[moves.size()] = {0, 0, plan.output.width, plan.output.height};
  for (std::size_t i = moves.size(); i-- > 0;) {
    parts[i] = needs(moves[i], parts[i + 1]);
    check_size(std::max(parts[i].width, parts[i + 1].width), parts[i].height);
  }

  Planes planes = picture.read(parts[0], reduction, scratch);
  if (mode == Mode::grey) planes = to_grey(planes, scratch);
  bool mirror = false;
  bool invert = false;
  // Takes in the flips and crops from move `i` on, and returns the first move that does real work.
  const auto skip_flips = [&](std::size_t i) {
    for (; i < moves.size(); ++i) {
      if (const auto* flip = std::get_if<Flip>(&moves[i].action)) {
        (flip->horizontal ? mirror : invert) ^= true;
      } else if (!std::holds_alternative<Crop>(moves[i].action)) {
        break;
      }
    }
    return i;
  };

  for (std::size_t i = skip_flips(0); i < moves.size();) {
    if (std::exchange(invert, false)) planes = planes.upside_down();
    if (std::exchange(mirror, false)) planes = mirrored(planes, scratch);
    const std::size_t next = skip_flips(i + 1);
    const Rect& part = parts[i + 1];
    if (const auto* resample = std::get_if<Resample>(&moves[i].action)) {
      const bool last = next == moves.size() && target != nullptr && target->channels == planes.channels;
      const Planes to = last ? *target : scratch.planes(part.width, part.height, planes.channels);
      resample->run(planes, part, std::exchange(mirror, false),
                    std::exchange(invert, false) ? to.upside_down() : to, scratch);
      if (last) return std::nullopt;
      planes = to;
    } else if (std::holds_alternative<Pad>(moves[i].action)) {
      planes = add_padding(planes, parts[i], moves[i], part, scratch);
    } else {
      planes = to_grey(planes, scratch);
    }
    i = next;
  }
  return Rendered{invert ? planes.upside_down() : planes, mirror};
}

}  // namespace lumi_pack::image
