// Loads, stores and constants for the files in this folder.
#pragma once

#include <immintrin.h>

#include <cstdint>

#include "kernels.hpp"

namespace MXKernels::detail::x86 {

using Floats [[gnu::vector_size(32)]] = float;
using Words [[gnu::vector_size(32)]] = std::uint32_t;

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

static inline __m128i load_codes(const RowWords<const std::uint8_t>& row, int block) {
  const std::uint8_t* first = row.first + block * row.block_step;
  const Index step = row.word_step;
  if (step == word_bytes) return load<__m128i>(first);
  return _mm_setr_epi32(load<int>(first), load<int>(first + step), load<int>(first + 2 * step),
                        load<int>(first + 3 * step));
}

static inline void store_codes(const RowWords<std::uint8_t>& row, int block, __m128i codes) {
  std::uint8_t* first = row.first + block * row.block_step;
  const Index step = row.word_step;
  if (step == word_bytes) return store(first, codes);
  store(first, _mm_cvtsi128_si32(codes));
  store(first + step, _mm_extract_epi32(codes, 1));
  store(first + 2 * step, _mm_extract_epi32(codes, 2));
  store(first + 3 * step, _mm_extract_epi32(codes, 3));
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
