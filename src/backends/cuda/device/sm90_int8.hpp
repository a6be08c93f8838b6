// MXFP4 as int8. Twice a code's value is at most 12, which leaves room for a factor of 8. So a row
// whose scale bytes lie within 3 of each other is exactly integers times one power of two, its
// unit.
#pragma once

#include "backends/cuda/sm90_tiling.hpp"
#include "e2m1.hpp"
#include "sm90_ptx.hpp"

namespace MXKernels::detail::cuda {

// The scales that a row's integers can have. Byte 0 counts as a block of zeros.
struct Int8Scaling {
  static constexpr int min_base = 2;                    // the unit is a normal float
  static constexpr int max_base = scale_bias + 60 - 3;  // the lopsided gain does not overflow

  // `lowest` is the least scale byte above 0, or more than 255 if there is none.
  __device__ Int8Scaling(int lowest, int highest)
      : base(smaller(larger(highest - 3, min_base), max_base)) {
    if (highest == nan_scale) {
      unit = __uint_as_float(0x7FC00000);
    } else if (lowest >= base && highest <= base + 3) {
      unit = __uint_as_float((base - 1) << 23);
    }
  }

  // 2^(exponent - base) in both halves.
  __device__ Word power_over_base(int exponent) const {
    return power_of(scale_bias + exponent - base);
  }

  int base;  // the scale byte under which code 1 is the integer 1
  float unit =
      0;  // 0 if the row does not fit. NaN makes its products NaN, whatever the integers are.
};

// Four integers, from two pairs times `factor` in units of 2^-133. Up to 2^-125 a bfloat16's bits
// count those units, so adding 128 of them leaves each integer in a byte, in excess of 128.
__device__ inline Word to_int8(Word first, Word second, Word factor) {
  constexpr Word excess = 0x00800080;
  return __byte_perm(fma_bf16x2(first, factor, excess), fma_bf16x2(second, factor, excess),
                     0x6420) ^
         0x80808080;
}

}  // namespace MXKernels::detail::cuda
