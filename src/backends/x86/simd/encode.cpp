// Quantises in 16-bit integers, so no bit of the MXCSR matters. Every type first becomes a bfloat16
// whose last bit is set if anything was cut off. The scale rules and the ties of E2M1 look at two
// bits of mantissa and at whether more follow, so that changes no result.
//
// Two blocks go at once, one in each half of the vectors, so that no step crosses between halves:
//
//   part j    | elements 8j .. 8j + 7 of a block | elements 8j .. 8j + 7 of the next |
#include "MXKernels/format/dense_blocks.hpp"
#include "kernels.hpp"
#include "scalars.hpp"

namespace MXKernels::detail::x86 {
namespace {

using Bf16 = IeeeFormat<std::uint16_t, 7, 127>;
using Int16s [[gnu::vector_size(32)]] = std::int16_t;
using Int8s [[gnu::vector_size(32)]] = std::int8_t;

constexpr int prefetch_bytes = 4096;

template <class Stored>
Words eight_floats(const Stored* values) {
  return Words(load_eight(values));
}

// Beyond a float's normal range the results are only markers, Inf or a subnormal. A block whose
// result they could change is left to the scalar codec.
Words eight_floats(const double* values) {
  const auto first = load<__m256>(values);
  const auto second = load<__m256>(values + 4);
  const auto low = Words(_mm256_shuffle_ps(first, second, 0b10'00'10'00));
  const auto high = Words(_mm256_shuffle_ps(first, second, 0b11'01'11'01));
  const auto magnitude = __m256i((high & 0x7FFFFFFFU) | (Words(low != 0) & 1U));
  const __m256i rebiased = _mm256_sub_epi32(magnitude, _mm256_set1_epi32((1023 - 127) << 20));
  const __m256i tiny = _mm256_min_epi32(magnitude, _mm256_set1_epi32(1));
  const __m256i clamped =
      _mm256_min_epi32(_mm256_max_epi32(rebiased, tiny), _mm256_set1_epi32(255 << 20));
  return Words(in_order(__m256i((Words(clamped) << 3) | (high & 0x80000000U))));
}

Int16s load_part(const bfloat16* low, const bfloat16* high) {
  return Int16s(_mm256_set_m128i(load<__m128i>(high), load<__m128i>(low)));
}

template <class Stored>
[[gnu::always_inline]] inline Int16s load_part(const Stored* low, const Stored* high) {
  const __m256i tails_first = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
  const __m256i first = _mm256_shuffle_epi8(__m256i(eight_floats(low)), tails_first);
  const __m256i second = _mm256_shuffle_epi8(__m256i(eight_floats(high)), tails_first);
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

// Returns a bit for each block that it defers to the scalar codec, since its pair holds NaN, Inf or
// an extreme scale.
template <class Stored>
std::uint64_t encode(const Stored* values, int count, ScaleRule rule, RowWords<std::uint8_t> codes,
                     std::uint8_t* scales) {
  static_assert(max_run_blocks <= 64);
  // Between these scales, the lowest tie is normal and the largest magnitude is finite.
  const Int16s min_scale = Int16s{} + 3;
  const Int16s max_scale = Int16s{} + 252;
  const auto bump = scale_bump<std::int16_t>(rule, Bf16::unit);
  std::uint64_t deferred = 0;
  for (int i = 0; i < count; i += 2) {
    const int next = smaller(i + 1, count - 1);
    const Stored* first = values + i * block_size;
    const Stored* second = values + next * block_size;
    for (std::size_t line = 0; line < 2 * sizeof(Stored) * block_size; line += 64) {
      __builtin_prefetch(reinterpret_cast<const char*>(first) + prefetch_bytes + line);
    }
    Int16s parts[4];
    for (int j = 0; j < 4; ++j) parts[j] = load_part(first + 8 * j, second + 8 * j);

    const Int16s amax = block_amax(parts);
    const __m256i bumped = _mm256_add_epi16(__m256i(amax), _mm256_set1_epi16(bump));
    const auto scale = Int16s(
        _mm256_subs_epu16(_mm256_srli_epi16(bumped, Bf16::mantissa_bits), _mm256_set1_epi16(2)));
    // A block of zeros passes no tie under any ordinary scale.
    const Int16s ordinary = min(max(scale, min_scale), max_scale);
    if (_mm256_movemask_epi8(__m256i((scale == ordinary) | (amax == 0))) != -1) [[unlikely]] {
      deferred |= (std::uint64_t{1} << i) | (std::uint64_t{1} << next);
    }

    const Int16s half_scale = (ordinary - 1) << Bf16::mantissa_bits;
    const __m256i bytes = _mm256_packus_epi16(code_pairs(parts[0], parts[1], half_scale),
                                              code_pairs(parts[2], parts[3], half_scale));
    store_codes(codes, i, _mm256_castsi256_si128(bytes));
    store_codes(codes, next, _mm256_extracti128_si256(bytes, 1));
    scales[i] = static_cast<std::uint8_t>(scale[0]);
    scales[next] = static_cast<std::uint8_t>(scale[8]);
  }
  return deferred;
}

}  // namespace

void encode_blocks(ScalarType type, const void* values, int count, ScaleRule rule,
                   RowWords<std::uint8_t> codes, std::uint8_t* scales) {
  std::uint64_t deferred = with_scalar_type(type, [&]<class T>(Tag<T>) {
    return encode(static_cast<const T*>(values), count, rule, codes, scales);
  });

  const DenseInput row{.data = values, .type = type, .rows = 1, .cols = count * block_size};
  for (; deferred != 0; deferred &= deferred - 1) {
    const int i = __builtin_ctzll(deferred);
    const Block block = quantize_block(row, 0, i, rule);
    store_codes(codes, i, load<__m128i>(&block.codes));
    scales[i] = block.scale;
  }
}

}  // namespace MXKernels::detail::x86
