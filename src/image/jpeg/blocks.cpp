// Turns runs of coded MCUs into samples. An MCU is the smallest group of 8 by 8 blocks that covers all
// components. Each lane of lanes.cpp takes a run, and reads it a batch of blocks at a time. A full batch has
// its DC differences added up and goes through the inverse DCT, which leaves it cleared for the next. A run's
// last batch may be short. It then starts late in the buffer, so that every batch ends at the same index.

#include "image/jpeg/blocks.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "image/jpeg/lanes.hpp"
#include "image/jpeg/seek_table.hpp"
#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/blocks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/jpeg/idct-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

class Decoder {
 public:
  void decode(const Jpeg& jpeg, const std::uint8_t* data, std::span<const Run> runs,
              const std::array<Samples, 3>& samples) {
    const McuLayout layout(jpeg);
    lanes_.prepare(jpeg, runs.empty() ? 0 : runs.back().end / 8);
    for (int component = 0; component < jpeg.component_count; ++component)
      steps_[component].load(jpeg.components[component].quantisation);
    auto next = runs.begin();
    const auto begin_run = [&](int lane) {
      runs_[lane] = *next++;
      lanes_.lanes[lane].bit = bit_address(data, runs_[lane].position);
    };
    int active = 0;
    for (; active < max_lanes && next != runs.end(); ++active) {
      begin_run(active);
      begin_batch(active, layout);
    }
    while (active > 0) {
      const int lane = lanes_.fill_a_batch(active, HWY_TARGET == HWY_AVX2);
      if (lanes_.lanes[lane].bit > bit_address(data, runs_[lane].end)) SeekTable::mismatch();
      end_batch(lane, jpeg, layout, samples);
      if (runs_[lane].column == runs_[lane].end_column) {
        if (next == runs.end()) {
          if (lane != --active) move(active, lane);
          continue;
        }
        begin_run(lane);
      }
      begin_batch(lane, layout);
    }
  }

 private:
  [[nodiscard]] int batch_mcus(int lane, const McuLayout& layout) const {
    return std::min(layout.in_batch, runs_[lane].end_column - runs_[lane].column);
  }

  void begin_batch(int lane, const McuLayout& layout) {
    lanes_.lanes[lane].index = batch_end - block_indexes * layout.count * batch_mcus(lane, layout);
  }

  void move(int from, int to) {
    runs_[to] = runs_[from];
    lanes_.lanes[to] = lanes_.lanes[from];
    std::ranges::fill(lanes_.lanes[from].coefficients, 0);
  }

  void end_batch(int lane, const Jpeg& jpeg, const McuLayout& layout, const std::array<Samples, 3>& samples) {
    Run& run = runs_[lane];
    const int mcus = batch_mcus(lane, layout);
    const int skipped = std::clamp(-run.column, 0, mcus);
    const std::ptrdiff_t mcu_step = block_indexes * layout.count;
    std::int16_t* first = lanes_.lanes[lane].coefficients + batch_indexes - mcu_step * mcus;
    for (int component = 0; component < jpeg.component_count; ++component) {
      const auto& [plane, size] = samples[component];
      const int across = jpeg.components[component].across;
      const int down = jpeg.components[component].down;
      std::uint8_t* out = plane.row(0, run.row * down * size) + (run.column + skipped) * across * size;
      const auto sort = across == 2 ? (down == 2 ? sort_blocks<2, 2> : sort_blocks<2, 1>)
                                    : (down == 2 ? sort_blocks<1, 2> : sort_blocks<1, 1>);
      Blocks blocks;
      sort({first, mcu_step, skipped, mcus - skipped, out, plane.row_step, size}, run.dc[component], blocks);
      const auto transform = size == 8 ? idct<8> : size == 4 ? idct<4> : size == 2 ? idct<2> : idct<1>;
      transform(blocks, steps_[component], plane.row_step);
      first += across * down * block_indexes;
    }
    run.column += mcus;
  }

  /// One component of a batch.
  struct Mcus {
    std::int16_t* first;
    std::ptrdiff_t step;
    int skipped;  ///< These come first, and are wanted only for their DC differences.
    int wanted;
    std::uint8_t* out;
    std::ptrdiff_t row_step;
    int block_size;
  };

  template <int Across, int Down>
  static void sort_blocks(const Mcus& mcus, std::int16_t& last_dc, Blocks& blocks) {
    const std::ptrdiff_t step = mcus.step;
    const std::ptrdiff_t row_step = mcus.row_step;
    const std::ptrdiff_t right = mcus.block_size;
    const std::ptrdiff_t below = right * row_step;
    std::int16_t dc = last_dc;
    std::int16_t* mcu = mcus.first;
    for (int left = mcus.skipped; left > 0; --left, mcu += step) {
      for (int i = 0; i < Across * Down; ++i) {
        dc = static_cast<std::int16_t>(dc + mcu[i * block_indexes]);
        clear<overrun_indexes>(mcu + i * block_indexes);
      }
    }
    Block* whole = blocks.all;
    Block* low = blocks.end = whole + mcus.wanted * Across * Down;
    std::uint8_t* out = mcus.out;
    for (int left = mcus.wanted; left > 0; --left, mcu += step, out += Across * right) {
#pragma GCC unroll 4
      for (int i = 0; i < Across * Down; ++i) {
        std::int16_t* coefficients = mcu + i * block_indexes;
        mend_overrun(coefficients);
        const std::ptrdiff_t is_low = has_only_low(coefficients) ? 1 : 0;
        coefficients[0] = dc = static_cast<std::int16_t>(dc + coefficients[0]);
        // Written to both lists, since a branch could not be predicted.
        whole->coefficients = low[-1].coefficients = coefficients;
        whole->out = low[-1].out = out + i / Across * below + i % Across * right;
        // Eight blocks share eight lines of the cache, so each asks for one.
        __builtin_prefetch(low[-1].out + static_cast<unsigned>(left * Across + i % Across) % 8 * row_step, 1);
        whole += 1 - is_low;
        low -= is_low;
      }
    }
    blocks.first_low = whole;
    last_dc = dc;
  }

  /// As in libjpeg, a value whose zeros ran past the end of its block becomes the last coefficient.
  static HWY_INLINE void mend_overrun(std::int16_t* block) {
    I16 any = hn::Zero(i16);
    for (int i = 64; i < overrun_indexes; i += vector_bytes / 2) any = hn::Or(any, hn::Load(i16, block + i));
    if (HWY_LIKELY(is_zero(any))) return;
    for (int i = 64; i < overrun_indexes; ++i)
      block[63] = static_cast<std::int16_t>(block[63] | std::exchange(block[i], 0));
  }

  Lanes lanes_;
  Run runs_[max_lanes];
  Steps steps_[3];
};

void decode_in_lanes(const Jpeg& jpeg, const std::uint8_t* data, std::span<const Run> runs,
                     const std::array<Samples, 3>& samples) {
  // One that throws is dropped, since its lanes are not cleared.
  thread_local std::unique_ptr<Decoder> kept;
  auto decoder = kept ? std::move(kept) : std::make_unique<Decoder>();
  decoder->decode(jpeg, data, runs, samples);
  kept = std::move(decoder);
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(decode_in_lanes);

void decode_runs(const Jpeg& jpeg, const std::uint8_t* data, std::span<const Run> runs,
                 const std::array<Samples, 3>& samples) {
  HWY_DYNAMIC_DISPATCH(decode_in_lanes)(jpeg, data, runs, samples);
}

}  // namespace lumi_pack::image
#endif
