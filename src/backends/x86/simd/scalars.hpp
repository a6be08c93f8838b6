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
