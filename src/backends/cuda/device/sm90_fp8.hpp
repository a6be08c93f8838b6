// Both operands in 8 bits, with their blocks' scales folded in. Each row keeps one power of two,
// its unit, by which the accumulators are multiplied in the end.
//
// A piece of 8 elements becomes two words, in the order in which the weights expand most cheaply:
//
//   | 5 | 3 | 4 | 2 |   | 6 | 0 | 7 | 1 |
#pragma once

#include "e2m1.hpp"
#include "sm90_ptx.hpp"

namespace MXKernels::detail::cuda {

// A row of A becomes E4M3, with its largest magnitude above 224 and at most 448. Values below 2^-6
// of the unit may lose bits.
struct RowUnit {
  // `largest` is a bfloat16.
  __device__ explicit RowUnit(Word largest) {
    constexpr Word above_top = 0x1F;  // carries from a mantissa above 1.75
    const int exponent = larger(static_cast<int>((largest + above_top) >> 7) - 8, 1);
    bits = largest >= 0x7F80 ? 0x7FC0 : exponent << 7;
    inverse = power_of(2 * scale_bias - exponent);
  }

  __device__ uint4 to_e4m3(const uint4& first, const uint4& second) const {
    const uint2 low = to_e4m3(first);
    const uint2 high = to_e4m3(second);
    return {low.x, low.y, high.x, high.y};
  }

  __device__ uint2 to_e4m3(const uint4& piece) const {
    const Word pairs[] = {mul_bf16x2(piece.x, inverse), mul_bf16x2(piece.y, inverse),
                          mul_bf16x2(piece.z, inverse), mul_bf16x2(piece.w, inverse)};
    const auto at = [&](int j) {
      return j % 2 == 0 ? low_half(pairs[j / 2]) : high_half(pairs[j / 2]);
    };
    return {cvt_e4m3x4(at(5), at(3), at(4), at(2)), cvt_e4m3x4(at(6), at(0), at(7), at(1))};
  }

  std::uint16_t bits;  // of a bfloat16; NaN if the row is not finite
  Word inverse;
};

// Pair i of HopperLayout::pair_in, as bfloat16, from the word of a piece of A that holds it: the
// first for pairs 1 and 2, and the second for pairs 0 and 3.
__device__ inline Word pair_from_e4m3(Word word, int i) {
  const Word bytes = __byte_perm(word, 0,
                                 i == 0   ? 0x3414
                                 : i == 1 ? 0x0424
                                 : i == 2 ? 0x1434
                                          : 0x2404);
  return mul_bf16x2((bytes >> 4 & 0x07F007F0) | (bytes & sign_bits), both(0x1p120F));
}

// A row of B becomes E5M2, whose normal numbers hold every code exactly under 27 scales.
class ScaleWindow {
 public:
  static constexpr int size = 27;

  ScaleWindow() = default;

  // Round the scale of a block of the row. Large weights are rarer than small ones.
  __device__ explicit ScaleWindow(int scale) {
    constexpr int below = 18;
    constexpr int usual_scale = scale_bias - 4;  // for a row that begins with zeros
    lowest_ = smaller(larger((scale == 0 ? usual_scale : scale) - below, 1), nan_scale - size);
  }

  __device__ bool holds(Word scale) const { return scale - lowest_ < size; }

  // The E5M2 magnitudes of codes 0 to 7 under a scale that the window holds.
  __device__ uint2 table(Word scale) const {
    const Word place = scale - lowest_;
    return {0x0A080400 + place * 0x04040400, 0x12100E0C + place * 0x04040404};
  }

  // Under the lowest scale, code 1 becomes 2^-14.
  __device__ float unit() const { return __uint_as_float((lowest_ + 13) << 23); }

 private:
  Word lowest_;
};

// Two words of a native block as E5M2. The magnitudes are gathered into nibbles, which select from
// the table, and one multiplication puts four signs in their places. See HopperLayout for the bits.
__device__ inline uint4 to_e5m2(Word first, Word second, const uint2& table) {
  const Word high_bytes = __byte_perm(first, second, 0x5713);
  const Word pairs_1_2 = (high_bytes >> 1 & 0x07070707) | (high_bytes & 0x70707070);
  const auto gather_3_0 = [](Word word) {
    return lop3_select(0x07000700, (word & 0x00190019) * 0x420, word << 6);
  };
  const Word pairs_3_0 = __byte_perm(gather_3_0(first), gather_3_0(second), 0x7531) & 0x77777777;
  const auto four = [&](Word selector, Word word, Word sign_shifts) {
    return lop3_select(0x80808080, (word & 0x80268026) * sign_shifts,
                       prmt(table.x, table.y, selector));
  };
  return {four(pairs_1_2, first, 0x420), four(pairs_3_0, first, 0x41),
          four(pairs_1_2 >> 16, second, 0x420), four(pairs_3_0 >> 16, second, 0x41)};
}

}  // namespace MXKernels::detail::cuda
