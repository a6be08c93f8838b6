// Expands a patch of B to bfloat16, in the registers of a warp. The format is a value.
#pragma once

#include "backends/cuda/sm80_tiling.hpp"
#include "e2m1.hpp"
#include "rounding.hpp"
#include "sm80_fragments.hpp"

namespace MXKernels::detail::cuda::sm80 {

class Expander {
 public:
  explicit Expander(const GemmProblem& problem) : is_transposed_(problem.is_b_transposed) {
    const ElementFormat element = element_format(problem.b.format);
    bits_ = element.bits;
    is_native_ = problem.b.elements.packing == Packing::hopper;
    is_integer_ = element.is_integer;
    // A code of 6 bits is first moved to the top of a byte.
    const int shift = 7 - element.mantissa_bits - (8 - element.bits);
    to_mantissa_ = 1U << shift;
    mask_ = (0x8000U | 0x7FU << shift) * 0x10001U;
    beyond_largest_ = element.bits == 8 ? 0x7F - element.max_code : 0;
    gain_ = both(power_of_two((is_integer_ ? -element.mantissa_bits : 126 + element.emin) -
                              first_part_shift(problem.a)));
  }

  __device__ Fragments operator()(SharedAddress patch, unsigned lane) const {
    const Word scales = ld_shared_b32(patch + 32 * 4 * bits_ + lane / 4 * 4);
    Fragments weights;
    if (__builtin_expect(bits_ == 4, 1)) {
      decode_nibbles(ldmatrix_x4(patch + lane * 16), weights);
    } else {
      decode_bytes(patch, lane, weights);
    }
    Word factors[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) factors[i] = scale_factor(prmt(scales, 0, 0x4440 + i));
    weights.for_each([&](Word& pair, int i, int /*p*/) {
      pair = mul_bf16x2(mul_bf16x2(pair, gain_), factors[i]);
    });
    if (is_transposed_) weights.transpose();
    return weights;
  }

 private:
  // Both decoders give values that are too small by a power of two, so that an element's
  // subnormals are a bfloat16's.

  __device__ void decode_nibbles(const uint4& stored, Fragments& weights) const {
    if (is_native_) return weights.decode_native(stored);
    const Word words[] = {stored.x, stored.y, stored.z, stored.w};
    weights.for_each([&](Word& pair, int i, int p) {
      const Word nibbles =
          prmt(words[i] & 0x0F0F0F0F, words[i] >> 4 & 0x0F0F0F0F, 0x8480 + 0x101 * p);
      pair = (nibbles * 0x1040) & HopperLayout::pair_bits;
    });
  }

  __device__ void decode_bytes(SharedAddress patch, unsigned lane, Fragments& weights) const {
    Word words[4][2];
    read_bytes(patch, lane, words);
    // Two codes, each with its sign in the byte above it.
    const auto extended = [&](int i, int p) {
      return prmt(words[i][p / 2], 0, p % 2 == 0 ? 0x9180 : 0xB3A2);
    };
    if (is_integer_) {
      // 128 plus the low 7 bits, less 128 or 256.
      return weights.for_each([&](Word& pair, int i, int p) {
        pair = fma_bf16x2((extended(i, p) & 0x00800080) | both(128), both(-1),
                          (extended(i, p) & 0x007F007F) | both(128));
      });
    }
    weights.for_each(
        [&](Word& pair, int i, int p) { pair = (extended(i, p) * to_mantissa_) & mask_; });

    // A code beyond the largest carries into bit 7, and gets the exponent of Inf and NaN.
    Word carries = 0;
#pragma unroll
    for (int j = 0; j < 8; ++j)
      carries |= (words[j / 2][j % 2] & 0x7F7F7F7F) + beyond_largest_ * 0x01010101;
    if (__builtin_expect((carries & 0x80808080) == 0, 1)) return;
    weights.for_each([&](Word& pair, int /*i*/, int /*p*/) {
      const Word carry = (pair & magnitude_bits) + special_bump();
      pair |= (carry & sign_bits) / 0x100 * 0xFF;
    });
  }

  // Added to a pair of decoded magnitudes, it carries into the sign of those beyond the largest.
  __device__ Word special_bump() const {
    return (0x8000 - (0x80 - beyond_largest_) * to_mantissa_) * 0x10001;
  }

  // Eight codes of each of the lane's four rows, a byte each.
  __device__ void read_bytes(SharedAddress patch, unsigned lane, Word (&words)[4][2]) const {
    if (bits_ == 8) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const auto both_words = bit_cast<uint2>(ld_shared_v2_f32(patch + (32 * i + lane) * 8));
        words[i][0] = both_words.x;
        words[i][1] = both_words.y;
      }
      return;
    }
    const auto spread = [](Word codes) {
      const Word halves = (codes & 0xFFF) | (codes << 4 & 0x0FFF0000);
      return (halves << 2 & 0x00FC00FC) | (halves << 4 & 0xFC00FC00);
    };
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const SharedAddress from = patch + 32 * 6 * i + lane * 6 / 4 * 4;
      const Word low = ld_shared_b32(from);
      const Word high = ld_shared_b32(from + 4);
      words[i][0] = spread(prmt(low, high, 0x0210 + lane % 2 * 0x222));
      words[i][1] = spread(prmt(low, high, 0x0543 + lane % 2 * 0x222));
    }
  }

  int bits_;
  bool is_native_;
  bool is_integer_;
  bool is_transposed_;
  Word gain_;            // these two are for pairs
  Word mask_;            // a decoded sign and magnitude
  Word to_mantissa_;     // the power of two that puts a byte's magnitude there
  Word beyond_largest_;  // how many magnitudes are Inf or NaN
};

}  // namespace MXKernels::detail::cuda::sm80
