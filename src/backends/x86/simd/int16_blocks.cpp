// Splits blocks of a weight-only A, exactly, into 16-bit integers and strays. No arithmetic is done
// in floats, so the MXCSR does not matter.
#include "kernels.hpp"
#include "scalars.hpp"

namespace MXKernels::detail::x86 {
namespace {

constexpr int vectors = block_size / 8;
constexpr std::uint32_t mantissa_bits = 23;
constexpr std::uint32_t leading_bit = 1U << mantissa_bits;
// The largest element's leading bit is worth 2^14 units.
constexpr std::uint32_t top_bit = 14;
// Between these biased exponents the unit is normal, and 2^24 units are finite.
constexpr std::uint32_t min_exponent = top_bit + 1;
constexpr std::uint32_t max_exponent = 244;

Words exponents_of(Words bits) { return (bits >> mantissa_bits) & 0xFFU; }

std::uint32_t largest_exponent(const Words (&bits)[vectors]) {
  __m256i largest{};
  for (const Words part : bits) largest = _mm256_max_epu32(largest, __m256i(exponents_of(part)));
  __m128i half =
      _mm_max_epu32(_mm256_castsi256_si128(largest), _mm256_extracti128_si256(largest, 1));
  half = _mm_max_epu32(half, _mm_shuffle_epi32(half, 0b01'00'11'10));
  return _mm_cvtsi128_si32(_mm_max_epu32(half, _mm_shuffle_epi32(half, 0b10'11'00'01)));
}

void split(const bfloat16* values, Int16Block& block) {
  Words bits[vectors];
  __builtin_memcpy(block.values, values, sizeof(block.values));
  for (int i = 0; i < vectors; ++i) bits[i] = Words(load_eight(values + 8 * i));
  const std::uint32_t exponent = larger(largest_exponent(bits), min_exponent);
  const bool has_unit = exponent <= max_exponent;
  block.unit = has_unit ? bit_cast<float>((exponent - top_bit) << mantissa_bits) : 0;
  block.strays = 0;

  // A shift by 32 or more leaves nothing, so without a unit no element fits.
  const std::uint32_t first_shift = exponent + (has_unit ? mantissa_bits - top_bit : 32);
  __m256i integers[vectors];
  for (int i = 0; i < vectors; ++i) {
    const auto significand = __m256i((bits[i] & (leading_bit - 1)) | leading_bit);
    const auto shift = __m256i(first_shift - exponents_of(bits[i]));
    const __m256i units = _mm256_srlv_epi32(significand, shift);
    const __m256i fits = _mm256_cmpeq_epi32(_mm256_sllv_epi32(units, shift), significand);
    integers[i] = _mm256_sign_epi32(units & fits, __m256i(bits[i]));
    const Words is_stray = ~Words(fits) & Words((bits[i] << 1) != 0);
    block.strays |= static_cast<std::uint32_t>(_mm256_movemask_ps(Floats(is_stray))) << (8 * i);
  }
  const __m256i in_pairs = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 1, 8, 9, 4, 5, 12, 13, 2, 3, 10, 11, 6, 7, 14, 15));
  for (int i = 0; i < vectors; i += 2) {
    const __m256i sixteen = in_order(_mm256_packs_epi32(integers[i], integers[i + 1]));
    store(block.elements + 8 * i, _mm256_shuffle_epi8(sixteen, in_pairs));
  }
}

}  // namespace

void split_blocks(const bfloat16* values, int count, Int16Block* to, Index stride) {
  for (int i = 0; i < count; ++i) split(values + i * block_size, to[i * stride]);
}

}  // namespace MXKernels::detail::x86
