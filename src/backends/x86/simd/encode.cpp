// Quantises in 16-bit integers, so no bit of the MXCSR matters. Every type first becomes a bfloat16
// whose last bit is set if anything was cut off. The scale rules and the ties of E2M1 look at two
// bits of mantissa and at whether more follow, so that changes no result.
#include "format/dense_blocks.hpp"
#include "kernels.hpp"
#include "vectors.hpp"

namespace MXKernels::detail::x86 {
namespace {

using Bf16 = IeeeFormat<std::uint16_t, 7, 127>;
using Words [[gnu::vector_size(32)]] = std::uint32_t;
using Halves [[gnu::vector_size(32)]] = std::uint16_t;
using Bytes [[gnu::vector_size(32)]] = std::int8_t;

Words eight_floats(const float* values) { return load<Words>(values); }

// Beyond a float's normal range these are only markers, Inf or a subnormal. A block whose result
// they could change goes to encode_rare.
Words eight_floats(const double* values) {
  const auto first = load<__m256>(values);
  const auto second = load<__m256>(values + 4);
  const auto low = Words(_mm256_shuffle_ps(first, second, 0b10'00'10'00));
  const auto high = Words(_mm256_shuffle_ps(first, second, 0b11'01'11'01));
  const auto magnitude = __m256i((high & 0x7FFFFFFFU) | (Words(low != 0) & 1U));
  const __m256i rebiased = _mm256_sub_epi32(magnitude, _mm256_set1_epi32((1023 - 127) << 20));
  const __m256i least = _mm256_min_epi32(magnitude, _mm256_set1_epi32(1));
  const __m256i clamped =
      _mm256_min_epi32(_mm256_max_epi32(rebiased, least), _mm256_set1_epi32(255 << 20));
  return Words(in_order(__m256i((Words(clamped) << 3) | (high & 0x80000000U))));
}

Halves sixteen_halves(const bfloat16* values) { return load<Halves>(values); }

template <class Real>
Halves sixteen_halves(const Real* values) {
  const auto shorten = [](Words bits) {
    return __m256i((bits | ((bits & 0xFFFFU) + 0xFFFFU)) >> 16);
  };
  return Halves(in_order(
      _mm256_packus_epi32(shorten(eight_floats(values)), shorten(eight_floats(values + 8)))));
}

int largest_of(Halves first, Halves second) {
  const __m256i both = _mm256_max_epu16(__m256i(first), __m256i(second));
  const __m128i eight =
      _mm_max_epu16(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1));
  return ~_mm_cvtsi128_si32(_mm_minpos_epu16(~eight)) & 0xFFFF;
}

// Eight ranks to a binade, counted from `lowest`. An even rank is exact; an odd one lies between.
__m256i ranks_of(Halves magnitudes, int lowest) {
  const auto above =
      Halves(_mm256_subs_epu16(__m256i(magnitudes), _mm256_set1_epi16(static_cast<short>(lowest))));
  return __m256i((above | ((above & 15) + 15)) >> 4);
}

// With rank 0 at an eighth of the scale, the ties .25 .75 1.25 1.75 2.5 3.5 5 have the ranks
// 8 20 26 30 34 38 42, and every other one goes up. A true comparison is -1.
Bytes magnitude_codes(Bytes rank) {
  return -((rank > 8) + (rank > 19) + (rank > 26) + (rank > 29) + (rank > 34) + (rank > 37) +
           (rank > 42));
}

// For NaN, Inf and the ends of the range.
[[gnu::noinline, gnu::cold]] Block encode_rare(ScalarType type, const void* values,
                                               ScaleRule rule) {
  return quantize_block({.data = values, .type = type, .rows = 1, .cols = block_size}, 0, 0, rule);
}

template <class Stored>
void encode(ScalarType type, const Stored* values, int count, ScaleRule rule, Block* to) {
  // From this scale up, an eighth of it has an exponent field and the lowest tie is normal.
  constexpr int least_scale = 3;
  const int bump = scale_bump<int>(rule, Bf16::unit);
  for (int i = 0; i < count; ++i, values += block_size) {
    const Halves first = sixteen_halves(values);
    const Halves second = sixteen_halves(values + 16);
    const int largest = largest_of(first & 0x7FFF, second & 0x7FFF);
    const int scale = larger(((largest + bump) >> Bf16::mantissa_bits) - 2, 0);
    if (largest >= Bf16::infinity || (scale < least_scale && largest != 0)) {
      to[i] = encode_rare(type, values, rule);
      continue;
    }
    const int eighth = larger(scale - least_scale, 0) << Bf16::mantissa_bits;
    const auto ranks = Bytes(
        _mm256_packs_epi16(ranks_of(first & 0x7FFF, eighth), ranks_of(second & 0x7FFF, eighth)));
    const Bytes signs = (Bytes(_mm256_packs_epi16(__m256i(first), __m256i(second))) < 0) & 8;
    const __m256i pairs = _mm256_maddubs_epi16(in_order(__m256i(magnitude_codes(ranks) | signs)),
                                               _mm256_set1_epi16(0x1001));
    store(&to[i].codes,
          _mm_packus_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1)));
    to[i].scale = static_cast<std::uint8_t>(scale);
  }
}

}  // namespace

void encode_blocks(ScalarType type, const void* values, int count, ScaleRule rule, Block* to) {
  switch (type) {
    case ScalarType::bf16:
      return encode(type, static_cast<const bfloat16*>(values), count, rule, to);
    case ScalarType::f32:
      return encode(type, static_cast<const float*>(values), count, rule, to);
    case ScalarType::f64:
      return encode(type, static_cast<const double*>(values), count, rule, to);
  }
}

}  // namespace MXKernels::detail::x86
