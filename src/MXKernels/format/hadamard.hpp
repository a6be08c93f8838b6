// The rotation by Sylvester's matrix. Its order of operations is part of the contract, so that all
// backends give the same bits.
#pragma once

#include "MXKernels/format/arithmetic.hpp"

namespace MXKernels::detail {

inline constexpr int max_hadamard = 128;

// The float nearest to 1 / sqrt(size), for a size of 32, 64 or 128.
MXKERNELS_INLINE constexpr float hadamard_factor(int size) {
  if (size == 64) return 0.125F;
  return size == 32 ? 0x1.6A09E6p-3F : 0x1.6A09E6p-4F;
}

MXKERNELS_INLINE constexpr void rotate(float* run, int size) {
  for (int distance = 1; distance < size; distance *= 2) {
    for (int first = 0; first < size; first += 2 * distance) {
      for (int j = first; j < first + distance; ++j) {
        const float a = run[j];
        const float b = run[j + distance];
        run[j] = a + b;
        run[j + distance] = a - b;
      }
    }
  }
  for (int j = 0; j < size; ++j) run[j] *= hadamard_factor(size);
}

}  // namespace MXKernels::detail
