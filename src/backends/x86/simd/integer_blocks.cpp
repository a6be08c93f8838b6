// Puts quantised blocks of A into the form that the integer microkernels read.
#include "kernels.hpp"
#include "vectors.hpp"

namespace MXKernels::detail::x86 {

void expand_blocks(RowWords<const std::uint8_t> codes, const std::uint8_t* scales, int count,
                   IntegerBlock* to, Index stride) {
  constexpr int offset = IntegerBlock::weight_offset;
  const __m256i table = _mm256_broadcastsi128_si256(doubled_values(offset));
  for (int i = 0; i < count; ++i) {
    // The lowest scale has no normal origin, so its block is flushed to zero.
    const std::uint32_t scale = larger<std::uint32_t>(scales[i], 1);
    const __m128i bytes = scales[i] == 0 ? __m128i{} : load_codes(codes, i);
    const __m256i nibbles =
        _mm256_set_m128i(_mm_srli_epi16(bytes, 4), bytes) & _mm256_set1_epi8(0x0F);
    const __m256i raised = _mm256_shuffle_epi8(table, nibbles);

    const __m256i quarters = _mm256_sad_epu8(raised, __m256i{});
    const __m128i halves = _mm256_castsi256_si128(quarters) + _mm256_extracti128_si256(quarters, 1);
    const int sum = static_cast<int>(halves[0] + halves[1]) - offset * block_size;

    IntegerBlock& block = to[i * stride];
    const std::uint32_t origin = (scale << 23) | (1U << 22);  // a NaN for nan_scale
    store(block.doubled, _mm256_sub_epi8(raised, _mm256_set1_epi8(offset)));
    block.start = origin - static_cast<std::uint32_t>(offset * sum);
    block.origin = bit_cast<float>(origin);
  }
}

}  // namespace MXKernels::detail::x86
