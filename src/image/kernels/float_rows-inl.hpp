// Included once for each Highway target, after <hwy/highway.h>.
#if defined(LUMI_PACK_FLOAT_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LUMI_PACK_FLOAT_ROWS_INL
#undef LUMI_PACK_FLOAT_ROWS_INL
#else
#define LUMI_PACK_FLOAT_ROWS_INL
#endif

#include <hwy/cache_control.h>

#include <array>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

constexpr int vector_floats = vector_bytes / 4;

/// One plane of whole numbers, and the rows of floats that it becomes.
struct FloatRows {
  const std::uint8_t* from;  ///< The lowest address of the first row.
  std::ptrdiff_t from_step;
  int width;
  int height;
  bool mirror;
  float* to;
  std::ptrdiff_t to_step;
};

template <class Level, bool Streams, bool Mirror, class Formula>
HWY_FLATTEN void write_rows_as(FloatRows rows, Formula formula) {
  constexpr std::ptrdiff_t level_bytes = sizeof(Level);
  const hn::Rebind<Level, decltype(i32)> stored;
  const hn::Repartition<std::uint8_t, decltype(stored)> bytes;
  const auto values = [&](const std::uint8_t* first) HWY_ATTR {
    const I32 levels = hn::PromoteTo(i32, hn::BitCast(stored, hn::LoadU(bytes, first)));
    return formula(hn::ConvertTo(f32, Mirror ? hn::Reverse(i32, levels) : levels));
  };
  const auto write = [&](int x) HWY_ATTR {
    const F32 floats = values(rows.from + (Mirror ? rows.width - vector_floats - x : x) * level_bytes);
    Streams ? hn::Stream(floats, f32, rows.to + x) : hn::StoreU(floats, f32, rows.to + x);
  };
  for (int y = 0; y < rows.height; ++y, rows.from += rows.from_step, rows.to += rows.to_step) {
    if (rows.width >= vector_floats) {
      // The last vector may overlap the one before.
      for (int x = 0; x < rows.width - vector_floats; x += vector_floats) write(x);
      write(rows.width - vector_floats);
      continue;
    }
    std::array<std::uint8_t, vector_floats * level_bytes> levels{};
    std::array<float, vector_floats> floats;
    std::copy_n(rows.from, rows.width * level_bytes, levels.data());
    hn::StoreU(values(levels.data()), f32, floats.data());
    std::copy_n(floats.data() + (Mirror ? vector_floats - rows.width : 0), rows.width, rows.to);
  }
}

/// Writes `formula(levels)`. A plane of at least `least_streamed` pixels goes past the cache if it can.
template <class Level, class Formula>
void write_floats(const FloatRows& rows, int least_streamed, const Formula& formula) {
  const bool streams = rows.to_step == rows.width && rows.width % vector_floats == 0 &&
                       reinterpret_cast<std::uintptr_t>(rows.to) % vector_bytes == 0 &&
                       rows.to_step * rows.height >= least_streamed;
  if (streams) {
    rows.mirror ? write_rows_as<Level, true, true>(rows, formula)
                : write_rows_as<Level, true, false>(rows, formula);
    hwy::FlushStream();
  } else {
    rows.mirror ? write_rows_as<Level, false, true>(rows, formula)
                : write_rows_as<Level, false, false>(rows, formula);
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
