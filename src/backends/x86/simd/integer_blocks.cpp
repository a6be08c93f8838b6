// Puts quantised blocks of A into the form that the integer microkernels read.
#include "kernels.hpp"
#include "vectors.hpp"

namespace MXKernels::detail::x86 {
namespace {

using Row = RowCodes<const std::uint8_t>;
constexpr int offset = IntegerBlock::weight_offset;

__m256i evens_first(__m256i bytes) {
  const __m128i order = _mm_setr_epi8(0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15);
  return in_order(_mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(order)));
}

// A block's elements, as IntegerBlock has them.
template <Format F>
__m256i load_integers(const Row& codes, int block) {
  if constexpr (F == Format::mxfp4) {
    const __m128i bytes = load_fp4_codes(codes, block);
    const __m256i nibbles =
        _mm256_set_m128i(_mm_srli_epi16(bytes, 4), bytes) & _mm256_set1_epi8(0x0F);
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(doubled_values(0)), nibbles);
  } else if constexpr (F == Format::mxfp6) {
    // The step is 1 up to code 16, then 2 up to code 24, then 4.
    const __m256i bytes = evens_first(load_wide_codes(codes, block, 6));
    const Int8s code = Int8s(bytes) & 31;
    const __m256i magnitude = _mm256_max_epi8(
        __m256i(code), _mm256_max_epi8(__m256i(2 * code - 16), __m256i(4 * code - 64)));
    return _mm256_sign_epi8(magnitude, _mm256_slli_epi16(bytes, 2));
  } else {
    static_assert(F == Format::mxint8);
    return evens_first(load_wide_codes(codes, block, 8));
  }
}

// What cancels B's offset: for bytes 0 and 1 of each four elements in its low half, and for bytes 2
// and 3 in its high one.
std::uint32_t half_starts_of(__m256i integers) {
  const __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(offset), integers);
  __m128i sum = _mm_add_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
  sum = _mm_add_epi16(sum, _mm_shuffle_epi32(sum, 0b01'00'11'10));
  sum = _mm_add_epi16(sum, _mm_shuffle_epi32(sum, 0b10'11'00'01));
  return _mm_cvtsi128_si32(_mm_sub_epi16(__m128i{}, sum));
}

template <Format F, class ABlock>
void expand(Row codes, const std::uint8_t* scales, int count, ABlock* to, Index stride) {
  for (int i = 0; i < count; ++i) {
    // The lowest scale has no normal origin, so its block is flushed to zero.
    const std::uint32_t scale = larger<std::uint32_t>(scales[i], 1);
    const __m256i integers = scales[i] == 0 ? __m256i{} : load_integers<F>(codes, i);
    const std::uint32_t halves = half_starts_of(integers);
    const std::uint32_t origin = (scale << 23) | (1U << 22);  // a NaN for nan_scale

    ABlock& block = to[i * stride];
    store(block.elements, integers);
    block.start =
        origin + static_cast<std::int16_t>(halves) + static_cast<std::int16_t>(halves >> 16);
    block.origin = bit_cast<float>(origin);
    if constexpr (std::is_same_v<ABlock, WideIntegerBlock>) block.half_starts = halves;
  }
}

}  // namespace

void expand_blocks(Row codes, const std::uint8_t* scales, int count, IntegerBlock* to,
                   Index stride) {
  switch (codes.format) {
    case Format::mxfp4:
      return expand<Format::mxfp4>(codes, scales, count, to, stride);
    case Format::mxfp6:
      return expand<Format::mxfp6>(codes, scales, count, to, stride);
    case Format::mxfp6_e3m2:
    case Format::mxfp8:
    case Format::mxfp8_e5m2:
    case Format::mxint8:
      __builtin_trap();  // these do not fit an IntegerBlock, and no signature admits them
  }
}

void expand_blocks(Row codes, const std::uint8_t* scales, int count, WideIntegerBlock* to,
                   Index stride) {
  expand<Format::mxint8>(codes, scales, count, to, stride);
}

}  // namespace MXKernels::detail::x86
