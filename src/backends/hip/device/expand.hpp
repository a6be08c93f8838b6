// From FP4 to bfloat16, which holds a code times its scale exactly but at the ends of the range.
#pragma once

#include "wave.hpp"

namespace MXKernels::detail::hip {

#if defined(__gfx950__)

class Expander {
 public:
  MXKERNELS_DEVICE explicit Expander(u32 scale) : factor_(bit_cast<float>(scale << 23)) {}

  // The conversion picks one byte of a word. Clang 21 exchanges bytes 1 and 2, so those two are
  // first moved to the ends.
  MXKERNELS_DEVICE u32x4 operator()(u32 codes) const {
    const u32 middle = perm(codes, codes, 0x02000001);
    return {pair<0>(codes), pair<0>(middle), pair<3>(middle), pair<3>(codes)};
  }

 private:
  template <int Byte>
  MXKERNELS_DEVICE u32 pair(u32 codes) const {
    return bit_cast<u32>(__builtin_amdgcn_cvt_scalef32_pk_bf16_fp4(codes, factor_, Byte));
  }

  float factor_;
};

#else

// Tabulates the block's eight magnitudes once, as upper and lower bytes. One byte permutation then
// looks up four codes.
class Expander {
 public:
  MXKERNELS_DEVICE explicit Expander(u32 scale) {
    const auto power = bit_cast<float>(scale << 23);
    const float zero = power * 0.0F;  // NaN for scale 255, whose power is Inf
    const float one = power + zero;
    const auto pair = [](float first, float second) {
      return perm(bit_cast<u32>(second), bit_cast<u32>(first), 0x07030602);
    };
    const u32 pairs[] = {pair(zero, one * 0.5F), pair(one, one * 1.5F), pair(one * 2, one * 3),
                         pair(one * 4, one * 6)};
    for (int i = 0; i < 2; ++i) {
      lower_[i] = perm(pairs[2 * i + 1], pairs[2 * i], 0x05040100);
      upper_[i] = upper_halves(pairs[2 * i], pairs[2 * i + 1]);
    }
  }

  MXKERNELS_DEVICE u32x4 operator()(u32 codes) const {
    const u32x2 first = look_up(perm(codes >> 4, codes, 0x05010400));
    const u32x2 second = look_up(perm(codes >> 4, codes, 0x07030602));
    return {first.x, first.y, second.x, second.y};
  }

 private:
  // The codes are the low nibbles of the four bytes.
  MXKERNELS_DEVICE u32x2 look_up(u32 codes) const {
    const u32 magnitudes = codes & 0x07070707U;
    const u32 lower = perm(lower_[1], lower_[0], magnitudes);
    const u32 upper = perm(upper_[1], upper_[0], magnitudes) | (codes << 4 & 0x80808080U);
    return {perm(upper, lower, 0x05010400), perm(upper, lower, 0x07030602)};
  }

  u32 lower_[2];
  u32 upper_[2];
};

#endif

}  // namespace MXKernels::detail::hip
