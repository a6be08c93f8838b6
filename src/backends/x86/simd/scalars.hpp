// Moves values of every scalar type into and out of vectors of floats.
#pragma once

#include "vectors.hpp"

namespace MXKernels::detail::x86 {

static inline Floats load_eight(const bfloat16* from) {
  return Floats(Words(_mm256_cvtepu16_epi32(load<__m128i>(from))) << 16);
}

static inline Floats load_eight(const float16* from) {
  return _mm256_cvtph_ps(load<__m128i>(from));
}

static inline Floats load_eight(const float* from) { return load<Floats>(from); }

static inline Floats load_eight(const double* from) {
  return _mm256_set_m128(_mm256_cvtpd_ps(load<__m256d>(from + 4)),
                         _mm256_cvtpd_ps(load<__m256d>(from)));
}

// A quantiser reads so fast that it waits at the end of each page, where the hardware stops
// fetching.
template <std::size_t Bytes>
static inline void prefetch_values(const void* current) {
  constexpr int distance = 4096;
  for (std::size_t line = 0; line < Bytes; line += 64) {
    __builtin_prefetch(static_cast<const char*>(current) + distance + line);
  }
}

// These give the bits of eight floats that quantise as the values do.
template <class Stored>
static inline Words bits_to_quantize(const Stored* values) {
  return Words(load_eight(values));
}

// A double keeps 20 bits of mantissa, the last of them set if anything was cut off. Beyond a
// float's normal range the results are only markers, Inf or a subnormal. A block whose result they
// could change is left to the scalar codec.
static inline Words bits_to_quantize(const double* values) {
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

// Rounds as bfloat16's constructor does, into the low half of each lane.
static inline __m256i round_to_bfloat16(Floats values) {
  const auto bits = Words(values);
  const auto nearest = Floats(bits + 0x7FFFU + ((bits >> 16) & 1U));
  // Arithmetic leaves only quiet NaNs, which stay NaNs when they are cut short.
  const Floats is_nan = _mm256_cmp_ps(values, values, _CMP_UNORD_Q);
  return __m256i(Words(_mm256_blendv_ps(nearest, values, is_nan)) >> 16);
}

static inline void store_eight(float16* to, Floats values) {
  store(to, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

static inline void store_eight(float* to, Floats values) { store(to, values); }

static inline void store_eight(double* to, Floats values) {
  store(to, _mm256_cvtps_pd(_mm256_castps256_ps128(values)));
  store(to + 4, _mm256_cvtps_pd(_mm256_extractf128_ps(values, 1)));
}

template <class Stored>
static inline void store_sixteen(Stored* to, Floats first, Floats second) {
  store_eight(to, first);
  store_eight(to + 8, second);
}

static inline void store_sixteen(bfloat16* to, Floats first, Floats second) {
  store(to, in_order(_mm256_packus_epi32(round_to_bfloat16(first), round_to_bfloat16(second))));
}

}  // namespace MXKernels::detail::x86
