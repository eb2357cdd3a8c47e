#pragma once

// Comes before any header of Highway. The kernels are written for vectors of 16 or 32 bytes, so they are
// built for AVX2 and for the baseline (SSSE3, NEON) alone. Their arithmetic is on integers, or on floats with
// every operation rounded by itself, so each target gives the same bytes.
#define HWY_DISABLED_TARGETS \
  ((HWY_AVX2 - 1) | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
