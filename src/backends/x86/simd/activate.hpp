// The library's activations on eight floats at once.
#pragma once

#include "backends/activation.hpp"
#include "vectors.hpp"

namespace MXKernels::detail::x86 {

struct Avx2Math {
  // 2^floor(x), made in the exponent's bits, times a minimax polynomial in the rest.
  MXKERNELS_INLINE static Floats exp2(Floats x) {
    // These give their second operand if either is NaN. The limits make the powers 0 and Inf.
    x = _mm256_min_ps(_mm256_set1_ps(128), _mm256_max_ps(_mm256_set1_ps(-127), x));
    const Floats whole = _mm256_floor_ps(x);
    const Floats rest = x - whole;
    constexpr float coefficients[] = {0.00124678435F, 0.00967545155F, 0.0554852821F,
                                      0.240229309F,   0.693147063F,   1};
    Floats sum = _mm256_set1_ps(0.000216129236F);
    for (const float next : coefficients) sum = _mm256_fmadd_ps(sum, rest, _mm256_set1_ps(next));
    return sum * Floats((Words(_mm256_cvttps_epi32(whole)) + 127U) << 23);
  }

  MXKERNELS_INLINE static Floats reciprocal(Floats x) { return 1 / x; }
};

using Avx2Activations = Activations<Floats, Avx2Math>;

}  // namespace MXKernels::detail::x86
