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
using Halves [[gnu::vector_size(32)]] = std::int16_t;
using Bytes [[gnu::vector_size(32)]] = std::int8_t;

constexpr int prefetch_bytes = 2048;

Words eight_floats(const float* values) { return load<Words>(values); }

// Beyond a float's normal range these are only markers, Inf or a subnormal. A block whose result
// they could change is left to the scalar codec.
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
[[gnu::always_inline]] inline Halves sixteen_halves(const Real* values) {
  const __m256i lows_first = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
  const __m256i first = _mm256_shuffle_epi8(__m256i(eight_floats(values)), lows_first);
  const __m256i second = _mm256_shuffle_epi8(__m256i(eight_floats(values + 8)), lows_first);
  const __m256i cut = _mm256_min_epu16(_mm256_unpacklo_epi64(first, second), _mm256_set1_epi16(1));
  return Halves(in_order(_mm256_unpackhi_epi64(first, second) | cut));
}

int largest_of(Halves first, Halves second) {
  const __m256i both = _mm256_max_epu16(__m256i(first), __m256i(second));
  const __m128i eight =
      _mm_max_epu16(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1));
  return 0xFFFF - (_mm_cvtsi128_si32(_mm_minpos_epu16(~eight)) & 0xFFFF);
}

// Saturates. Like all that follows from it, the result is not yet in_order.
Bytes narrow(Halves first, Halves second) {
  return Bytes(_mm256_packs_epi16(__m256i(first), __m256i(second)));
}

// Zero where the index is negative.
Bytes look_up(__m128i table, Bytes indices) {
  return Bytes(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), __m256i(indices)));
}

// A magnitude's code is the number of ties that it has passed. In steps of a quarter of a binade,
// counted from the bits of half the scale, they lie at
//
//   tie    .25  .75  1.25  1.75  2.5  3.5   5
//   step    -4    2     5     7    9   11  13
//
// Those at 2, 7 and 11 round up, so reaching them is enough; the others must be exceeded.
Bytes magnitude_codes(Halves first, Halves second, int scale) {
  const auto half_scale = static_cast<std::int16_t>((scale - 1) << Bf16::mantissa_bits);
  first -= half_scale;
  second -= half_scale;
  const Bytes reached = narrow(first >> 5, second >> 5);
  const Bytes exceeded = narrow((first - 1) >> 5, (second - 1) >> 5);
  return look_up(_mm_setr_epi8(0, 0, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 3), reached) +
         look_up(_mm_setr_epi8(0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3), exceeded) -
         (exceeded > -5);  // a true comparison is -1
}

__m128i as_nibbles(Bytes codes) {
  const __m256i pairs = _mm256_maddubs_epi16(__m256i(codes), _mm256_set1_epi16(0x1001));
  const __m256i words = _mm256_permutevar8x32_epi32(_mm256_packus_epi16(pairs, pairs),
                                                    _mm256_setr_epi32(0, 4, 1, 5, 0, 0, 0, 0));
  return _mm256_castsi256_si128(words);
}

// Returns a bit for each block that it leaves: those with NaN or Inf, or at an end of the range.
template <class Stored>
std::uint64_t encode(const Stored* values, int count, ScaleRule rule, RowWords<std::uint8_t> codes,
                     std::uint8_t* scales) {
  static_assert(longest_run <= 64);
  // Between these, the lowest tie is normal and the largest magnitude is finite.
  constexpr int least_scale = 3;
  constexpr int most_scale = 252;
  const int bump = scale_bump<int>(rule, Bf16::unit);
  std::uint64_t left = 0;
  for (int i = 0; i < count; ++i, values += block_size) {
    for (std::size_t line = 0; line < block_size * sizeof(Stored); line += 64) {
      __builtin_prefetch(reinterpret_cast<const char*>(values) + prefetch_bytes + line);
    }
    const Halves first = sixteen_halves(values);
    const Halves second = sixteen_halves(values + 16);
    const int largest = largest_of(first & 0x7FFF, second & 0x7FFF);
    const int scale = ((largest + bump) >> Bf16::mantissa_bits) - 2;
    const Bytes signs = (narrow(first, second) < 0) & 8;
    const bool is_ordinary = least_scale <= scale && scale <= most_scale;
    if (!is_ordinary && largest != 0) [[unlikely]] {
      left |= std::uint64_t{1} << i;
    }
    // A block of zeros passes no tie under any ordinary scale.
    const Bytes magnitudes =
        magnitude_codes(first & 0x7FFF, second & 0x7FFF, larger(scale, least_scale));
    store_codes(codes, i, as_nibbles(signs | magnitudes));
    scales[i] = static_cast<std::uint8_t>(larger(scale, 0));
  }
  return left;
}

}  // namespace

void encode_blocks(ScalarType type, const void* values, int count, ScaleRule rule,
                   RowWords<std::uint8_t> codes, std::uint8_t* scales) {
  std::uint64_t left = 0;
  if (type == ScalarType::bf16) {
    left = encode(static_cast<const bfloat16*>(values), count, rule, codes, scales);
  } else if (type == ScalarType::f32) {
    left = encode(static_cast<const float*>(values), count, rule, codes, scales);
  } else {
    left = encode(static_cast<const double*>(values), count, rule, codes, scales);
  }

  const DenseInput row{.data = values, .type = type, .rows = 1, .cols = count * block_size};
  for (; left != 0; left &= left - 1) {
    const int i = __builtin_ctzll(left);
    const Block block = quantize_block(row, 0, i, rule);
    store_codes(codes, i, load<__m128i>(&block.codes));
    scales[i] = block.scale;
  }
}

}  // namespace MXKernels::detail::x86
