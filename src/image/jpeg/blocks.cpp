// Turns runs of coded MCUs into samples. An MCU is the smallest group of 8 by 8 blocks that covers all
// components. Huffman decoding is slow because each symbol waits for the length of the one before, and
// because no processor can predict where a block ends. So up to four independent runs are decoded side by
// side, each in a lane, a symbol from each in turn, and the processor overlaps their look-ups. A lane fills a
// batch of 24 blocks and keeps one index into it. That index picks both the next Huffman table and the
// coefficient's place, so passing from block to block needs no branch. The loop stops only when a look-up
// finds no symbol: either the symbol is long, or the batch is full, since the index after its end picks an
// empty table. A full batch has its DC differences added up and goes through the inverse DCT. A run's last
// batch may be short. It then starts late in the buffer, so that every batch ends at the same index.

#include "image/jpeg/blocks.hpp"

#include <algorithm>
#include <memory>

#include "image/jpeg/huffman.hpp"
#include "image/jpeg/seek_table.hpp"
#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/blocks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/jpeg/idct-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

constexpr int max_lanes = 4;
constexpr std::size_t batch_size = 64 * batch_blocks;

/// Decodes a run, a batch of MCUs at a time.
struct Lane {
  alignas(64) std::int16_t coefficients[batch_size] = {};
  Run run;
  std::size_t index = 0;  ///< Of the next coefficient, in the order of the file.
  int mcus = 0;           ///< In this batch.
};

class Decoder {
 public:
  Decoder() {
    for (std::size_t index = 0; index < batch_size; ++index)
      places_[index] = index / 64 * 64 + zigzag[index % 64];
  }

  void decode(const Jpeg& jpeg, const std::uint8_t* data, std::span<const Run> runs,
              const std::array<Samples, 3>& samples) {
    const McuLayout layout(jpeg);
    prepare(jpeg, layout);
    auto next = runs.begin();
    int active = 0;
    for (; active < max_lanes && next != runs.end(); ++active) {
      lanes_[active].run = *next++;
      begin_batch(lanes_[active], layout);
    }
    while (active > 0) {
      Lane& lane = lanes_[active == 4   ? race<4>(data)
                          : active == 3 ? race<3>(data)
                          : active == 2 ? race<2>(data)
                                        : race<1>(data)];
      if (lane.index != batch_size) {
        take_long_symbol(lane, data);
        continue;
      }
      end_batch(lane, jpeg, layout, samples);
      if (lane.run.column == lane.run.end_column) {
        if (next == runs.end()) {
          lane = lanes_[--active];
          continue;
        }
        lane.run = *next++;
      }
      begin_batch(lane, layout);
    }
  }

 private:
  void prepare(const Jpeg& jpeg, const McuLayout& layout) {
    if (!codes_.load(jpeg)) SeekTable::mismatch();
    for (int block = 0; block < batch_blocks; ++block) {
      const int component = layout.blocks[block % layout.count].component;
      std::fill_n(tables_ + 64 * block, 64,
                  static_cast<std::uint16_t>(codes_.ac_table(component) << Codes::quick_bits));
      tables_[64 * block] = codes_.dc_table(component) << Codes::quick_bits;
    }
    tables_[batch_size] = Codes::empty_table << Codes::quick_bits;
    for (int component = 0; component < jpeg.component_count; ++component)
      for (int i = 0; i < 64; ++i) steps_[component][zigzag[i]] = jpeg.components[component].quantisation[i];
  }

  static void begin_batch(Lane& lane, const McuLayout& layout) {
    lane.mcus = std::min(batch_blocks / layout.count, lane.run.end_column - lane.run.column);
    lane.index = batch_size - 64 * layout.count * lane.mcus;
    for (std::size_t index = lane.index; index < batch_size; index += 64) {
#pragma GCC unroll 8
      for (int i = 0; i < 64; i += vector_bytes / 2)
        hn::Store(hn::Zero(i16), i16, lane.coefficients + index + i);
    }
  }

  /// Returns the index after the symbol's coefficient. The end of a block writes a zero to its last one.
  HWY_INLINE std::size_t put(Lane& lane, std::size_t index, const Symbol& symbol, std::uint64_t bits) const {
    const std::size_t own = std::min(index + symbol.zeros, index | 63);
    lane.coefficients[places_[own]] = symbol.value(bits);
    return own + 1;
  }

  /// Decodes in the first `Count` lanes until one meets a long symbol or the end of its batch, and says
  /// which.
  template <int Count>
  HWY_NOINLINE int race(const std::uint8_t* data) {
    // A 1 below the bits of each lane moves up with them, and so counts how many were taken.
    std::uint64_t bits[Count];
    std::size_t indexes[Count];
#pragma GCC unroll 4
    for (int i = 0; i < Count; ++i) {
      bits[i] = 1;
      indexes[i] = lanes_[i].index;
    }
    int stopped = 0;
    for (;;) {
#pragma GCC unroll 4
      for (int i = 0; i < Count; ++i)
        bits[i] = peek(data, lanes_[i].run.position += __builtin_ctzll(bits[i])) | 1;
#pragma GCC unroll 12
      for (int turn = 0; turn < 3 * Count; ++turn) {
        const int i = turn % Count;
        const Symbol& symbol = codes_.quick(tables_[indexes[i]], bits[i]);
        const int length = symbol.length;
        if (HWY_UNLIKELY(length == 0)) {
          stopped = i;
          goto stop;
        }
        indexes[i] = put(lanes_[i], indexes[i], symbol, bits[i]);
        bits[i] <<= length;
      }
    }
  stop:
#pragma GCC unroll 4
    for (int i = 0; i < Count; ++i) {
      lanes_[i].run.position += __builtin_ctzll(bits[i]);
      lanes_[i].index = indexes[i];
    }
    return stopped;
  }

  void take_long_symbol(Lane& lane, const std::uint8_t* data) const {
    const std::uint64_t bits = peek(data, lane.run.position);
    const Symbol symbol = codes_.search(tables_[lane.index] >> Codes::quick_bits, bits);
    if (symbol.length == 0) SeekTable::mismatch();
    lane.index = put(lane, lane.index, symbol, bits);
    lane.run.position += symbol.length;
  }

  void end_batch(Lane& lane, const Jpeg& jpeg, const McuLayout& layout,
                 const std::array<Samples, 3>& samples) const {
    Run& run = lane.run;
    if (run.position > run.end) SeekTable::mismatch();
    const int mcu_size = 64 * layout.count;
    std::int16_t* const first = lane.coefficients + batch_size - mcu_size * lane.mcus;
    for (std::int16_t* block = first; block != lane.coefficients + batch_size;) {
      for (int i = 0; i < layout.count; ++i, block += 64) {
        std::int16_t& dc = run.dc[layout.blocks[i].component];
        *block = dc = static_cast<std::int16_t>(dc + *block);
      }
    }
    const int skipped = std::max(-run.column, 0);
    for (int i = 0; i < layout.count && skipped < lane.mcus; ++i) {
      const auto [component, x, y] = layout.blocks[i];
      const auto& [plane, size] = samples[component];
      const int across = jpeg.components[component].across;
      std::uint8_t* out = plane.row(0, (run.row * jpeg.components[component].down + y) * size) +
                          ((run.column + skipped) * across + x) * size;
      const auto transform = size == 8   ? transform_blocks<8>
                             : size == 4 ? transform_blocks<4>
                             : size == 2 ? transform_blocks<2>
                                         : transform_blocks<1>;
      transform(first + skipped * mcu_size + 64 * i, mcu_size, lane.mcus - skipped, steps_[component], out,
                across * size, plane.row_step);
    }
    run.column += lane.mcus;
  }

  /// The same block of `count` neighbouring MCUs.
  template <int Size>
  static void transform_blocks(const std::int16_t* in, int in_step, int count, const std::int16_t* steps,
                               std::uint8_t* out, int out_step, std::ptrdiff_t row_step) {
    for (int i = 0; i < count; i += vector_blocks) {
      const int other = std::min(i + 1, count - 1);
      idct<Size>({in + i * in_step, in + other * in_step}, steps,
                 {out + i * out_step, out + other * out_step}, row_step);
    }
  }

  Lane lanes_[max_lanes];
  alignas(16) std::int16_t steps_[3][64] = {};
  std::uint16_t tables_[batch_size + 1] = {};  // For each index, where its Huffman table starts.
  std::uint16_t places_[batch_size] = {};      // For each index, where its coefficient goes.
  Codes codes_;
};

void decode_in_lanes(const Jpeg& jpeg, const std::uint8_t* data, std::span<const Run> runs,
                     const std::array<Samples, 3>& samples) {
  thread_local const auto decoder = std::make_unique<Decoder>();
  decoder->decode(jpeg, data, runs, samples);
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
