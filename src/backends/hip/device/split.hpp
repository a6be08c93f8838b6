// Floats as sums of bfloat16s. Each part is the top eight bits of what the parts before it left, so
// a float is exactly three of them and a float16 two.
#pragma once

#include "wave.hpp"

namespace MXKernels::detail::hip {

using f32x8 = float __attribute__((ext_vector_type(8)));

template <int Parts>
MXKERNELS_DEVICE void split(f32x8 values, u32x4 (&parts)[Parts]) {
  using u32x8 = u32 __attribute__((ext_vector_type(8)));
#pragma unroll
  for (u32x4& part : parts) {
    const auto bits = bit_cast<u32x8>(values);
    unrolled<4>([&](auto i) { part[i()] = upper_halves(bits[2 * i], bits[2 * i + 1]); });
    values -= bit_cast<f32x8>(bits & 0xFFFF0000U);
  }
}

// Finds the values that split() would get wrong. What is left of Inf is NaN. Below 2^-103 a part
// may be subnormal, and then too fine for a bfloat16, or flushed by gfx90a's MFMA.
class SplitCheck {
 public:
  template <bool MayBeTiny>
  MXKERNELS_DEVICE void add(f32x8 values) {
    sum_ += (values.lo.lo + values.lo.hi) + (values.hi.lo + values.hi.hi);
    if constexpr (MayBeTiny) {
      unrolled<8>([&](auto j) { least_ = smaller(least_, rank_of(bit_cast<u32>(values[j()]))); });
    }
  }

  // For the whole wave. A sum of finite values that overflows only costs time.
  MXKERNELS_DEVICE bool holds() const {
    constexpr u32 least_exact = (127U - 103) << 23;
    const bool is_finite = (sum_.x + sum_.y) * 0.0F == 0;
    return !any_lane(!is_finite || least_ < rank_of(least_exact));
  }

 private:
  // Orders magnitudes, with zero above all.
  MXKERNELS_DEVICE static u32 rank_of(u32 bits) { return 2 * bits - 1; }

  f32x2 sum_ = -0.0F;
  u32 least_ = ~0U;
};

}  // namespace MXKernels::detail::hip
