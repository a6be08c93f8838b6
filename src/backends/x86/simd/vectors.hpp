// Loads, stores and constants for the files in this folder.
#pragma once

#include <immintrin.h>

#include <cstdint>

#include "kernels.hpp"

namespace MXKernels::detail::x86 {

using Floats [[gnu::vector_size(32)]] = float;
using Doubles [[gnu::vector_size(32)]] = double;
using Words [[gnu::vector_size(32)]] = std::uint32_t;
using Int8s [[gnu::vector_size(32)]] = std::int8_t;

template <class Vector>
static inline Vector load(const void* from) {
  Vector vector;
  __builtin_memcpy(&vector, from, sizeof(vector));
  return vector;
}

template <class Vector>
static inline void store(void* to, Vector vector) {
  __builtin_memcpy(to, &vector, sizeof(vector));
}

static inline __m128i load_fp4_codes(const RowCodes<const std::uint8_t>& row, int block) {
  const std::uint8_t* first = row.first + block * row.block_step;
  const Index step = row.part_step;
  if (step == word_bytes) return load<__m128i>(first);
  return _mm_setr_epi32(load<int>(first), load<int>(first + step), load<int>(first + 2 * step),
                        load<int>(first + 3 * step));
}

static inline void store_fp4_codes(const RowCodes<std::uint8_t>& row, int block, __m128i codes) {
  std::uint8_t* first = row.first + block * row.block_step;
  const Index step = row.part_step;
  if (step == word_bytes) return store(first, codes);
  store(first, _mm_cvtsi128_si32(codes));
  store(first + step, _mm_extract_epi32(codes, 1));
  store(first + 2 * step, _mm_extract_epi32(codes, 2));
  store(first + 3 * step, _mm_extract_epi32(codes, 3));
}

// Gives each code of a block in a wide format a byte of its own.
static inline __m256i load_wide_codes(const RowCodes<const std::uint8_t>& row, int block,
                                      int bits) {
  const std::uint8_t* first = row.first + block * row.block_step;
  if (bits == 8)
    return _mm256_set_m128i(load<__m128i>(first + row.part_step), load<__m128i>(first));
  // Three bytes hold four codes. No layout of 6 bits keeps a block's parts apart.
  const __m256i triples =
      _mm256_setr_epi8(0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10, 11, -1,  //
                       4, 5, 6, -1, 7, 8, 9, -1, 10, 11, 12, -1, 13, 14, 15, -1);
  const auto four = Words(_mm256_shuffle_epi8(
      _mm256_set_m128i(load<__m128i>(first + 8), load<__m128i>(first)), triples));
  return __m256i((four & 0x3FU) | (four << 2 & 0x3F00U) | (four << 4 & 0x3F0000U) |
                 (four << 6 & 0x3F000000U));
}

static inline void store_wide_codes(const RowCodes<std::uint8_t>& row, int block, int bits,
                                    __m256i codes) {
  std::uint8_t* first = row.first + block * row.block_step;
  if (bits == 8) {
    store(first, _mm256_castsi256_si128(codes));
    store(first + row.part_step, _mm256_extracti128_si256(codes, 1));
    return;
  }
  const __m256i four = _mm256_madd_epi16(_mm256_maddubs_epi16(codes, _mm256_set1_epi16(0x4001)),
                                         _mm256_set1_epi32(0x10000001));
  const __m256i triples =
      _mm256_shuffle_epi8(four, _mm256_broadcastsi128_si256(_mm_setr_epi8(
                                    0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1)));
  const __m256i joined =
      _mm256_permutevar8x32_epi32(triples, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 7, 7));
  store(first, _mm256_castsi256_si128(joined));
  store(first + row.part_step, joined[2]);
}

// AVX2 packs and shuffles each 128-bit half apart, which leaves the middle quarters swapped.
static inline __m256i in_order(__m256i packed) {
  return _mm256_permute4x64_epi64(packed, 0b11'01'10'00);
}

// Twice the value of each code, plus `offset`: a table for a byte shuffle.
static inline __m128i doubled_values(char offset) {
  return _mm_add_epi8(_mm_setr_epi8(0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12),
                      _mm_set1_epi8(offset));
}

}  // namespace MXKernels::detail::x86
