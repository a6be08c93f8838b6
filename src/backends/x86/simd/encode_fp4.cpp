// Quantises to MXFP4 in 16-bit integers, so no bit of the MXCSR matters. Every type first becomes a
// bfloat16 whose last bit is set if anything was cut off. The scale rules and the ties of E2M1 look
// at two bits of mantissa and at whether more follow, so that changes no result.
//
// Two blocks go at once, one in each half of the vectors, so that no step crosses between halves:
//
//   part j    | elements 8j .. 8j + 7 of a block | elements 8j .. 8j + 7 of the next |
#include "MXKernels/format/codec.hpp"
#include "kernels.hpp"
#include "scalars.hpp"

namespace MXKernels::detail::x86 {
namespace {

using Bf16 = IeeeFormat<std::uint16_t, 7, 127>;
using Int16s [[gnu::vector_size(32)]] = std::int16_t;

Int16s load_part(const bfloat16* low, const bfloat16* high) {
  return Int16s(_mm256_set_m128i(load<__m128i>(high), load<__m128i>(low)));
}

template <class Stored>
[[gnu::always_inline]] inline Int16s load_part(const Stored* low, const Stored* high) {
  const __m256i tails_first = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
  const __m256i first = _mm256_shuffle_epi8(__m256i(bits_to_quantize(low)), tails_first);
  const __m256i second = _mm256_shuffle_epi8(__m256i(bits_to_quantize(high)), tails_first);
  const __m256i cut = _mm256_min_epu16(_mm256_unpacklo_epi64(first, second), _mm256_set1_epi16(1));
  return Int16s(in_order(_mm256_unpackhi_epi64(first, second) | cut));
}

Int16s magnitudes_of(Int16s values) { return values & 0x7FFF; }
Int16s min(Int16s a, Int16s b) { return Int16s(_mm256_min_epi16(__m256i(a), __m256i(b))); }
Int16s max(Int16s a, Int16s b) { return Int16s(_mm256_max_epi16(__m256i(a), __m256i(b))); }

// Each block's largest magnitude, in every lane of its half.
Int16s block_amax(const Int16s (&parts)[4]) {
  Int16s amax = max(max(magnitudes_of(parts[0]), magnitudes_of(parts[1])),
                    max(magnitudes_of(parts[2]), magnitudes_of(parts[3])));
  amax = max(amax, Int16s(_mm256_alignr_epi8(__m256i(amax), __m256i(amax), 8)));
  amax = max(amax, Int16s(_mm256_alignr_epi8(__m256i(amax), __m256i(amax), 4)));
  return max(amax, Int16s(_mm256_alignr_epi8(__m256i(amax), __m256i(amax), 2)));
}

// Narrowing saturates, and so keeps the signs.
Int8s narrow(Int16s first, Int16s second) {
  return Int8s(_mm256_packs_epi16(__m256i(first), __m256i(second)));
}

// A byte shuffle, which gives zero where the index is negative.
Int8s look_up(__m128i table, Int8s indices) {
  return Int8s(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), __m256i(indices)));
}

// A magnitude's code is the number of ties that it has passed. In steps of a quarter of a binade,
// counted from the bits of half the scale, they lie at
//
//   tie    .25  .75  1.25  1.75  2.5  3.5   5
//   step    -4    2     5     7    9   11  13
//
// Those at 2, 7 and 11 round up, so reaching them is enough; the others must be exceeded.
Int8s magnitude_codes(Int16s first, Int16s second, Int16s half_scale) {
  first -= half_scale;
  second -= half_scale;
  const Int8s reached = narrow(first >> 5, second >> 5);
  const Int8s exceeded = narrow((first - 1) >> 5, (second - 1) >> 5);
  return look_up(_mm_setr_epi8(0, 0, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 3), reached) +
         look_up(_mm_setr_epi8(0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3), exceeded) -
         (exceeded > -5);  // a true comparison is -1
}

// Packs two codes into each 16-bit lane.
__m256i code_pairs(Int16s first, Int16s second, Int16s half_scale) {
  const Int8s signs = (narrow(first, second) < 0) & 8;
  const Int8s codes =
      signs | magnitude_codes(magnitudes_of(first), magnitudes_of(second), half_scale);
  return _mm256_maddubs_epi16(__m256i(codes), _mm256_set1_epi16(0x1001));
}

// Defers both blocks of a pair that holds NaN, Inf or an extreme scale.
template <class Stored>
Deferred encode(const Stored* values, int count, ScaleRule rule, RowCodes<std::uint8_t> codes,
                std::uint8_t* scales) {
  // Between these scales, the lowest tie is normal and the largest magnitude is finite.
  const Int16s min_scale = Int16s{} + 3;
  const Int16s max_scale = Int16s{} + 252;
  const auto bump = scale_bump<std::int16_t>(rule, Bf16::unit);
  Deferred deferred = 0;
  for (int i = 0; i < count; i += 2) {
    const int next = smaller(i + 1, count - 1);
    const Stored* first = values + i * block_size;
    const Stored* second = values + next * block_size;
    prefetch_values<2 * sizeof(Stored) * block_size>(first);
    Int16s parts[4];
    for (int j = 0; j < 4; ++j) parts[j] = load_part(first + 8 * j, second + 8 * j);

    const Int16s amax = block_amax(parts);
    const __m256i bumped = _mm256_add_epi16(__m256i(amax), _mm256_set1_epi16(bump));
    const auto scale = Int16s(
        _mm256_subs_epu16(_mm256_srli_epi16(bumped, Bf16::mantissa_bits), _mm256_set1_epi16(2)));
    // A block of zeros passes no tie under any ordinary scale.
    const Int16s ordinary = min(max(scale, min_scale), max_scale);
    if (_mm256_movemask_epi8(__m256i((scale == ordinary) | (amax == 0))) != -1) [[unlikely]] {
      deferred |= (Deferred{1} << i) | (Deferred{1} << next);
    }

    const Int16s half_scale = (ordinary - 1) << Bf16::mantissa_bits;
    const __m256i bytes = _mm256_packus_epi16(code_pairs(parts[0], parts[1], half_scale),
                                              code_pairs(parts[2], parts[3], half_scale));
    store_fp4_codes(codes, i, _mm256_castsi256_si128(bytes));
    store_fp4_codes(codes, next, _mm256_extracti128_si256(bytes, 1));
    scales[i] = static_cast<std::uint8_t>(scale[0]);
    scales[next] = static_cast<std::uint8_t>(scale[8]);
  }
  return deferred;
}

}  // namespace

Deferred encode_fp4(ScalarType type, const void* values, int count, ScaleRule rule,
                    RowCodes<std::uint8_t> codes, std::uint8_t* scales) {
  return with_scalar_type(type, [&]<class T>(Tag<T>) {
    return encode(static_cast<const T*>(values), count, rule, codes, scales);
  });
}

}  // namespace MXKernels::detail::x86
