// The epilogue of every x86 GEMM kernel.
#include "kernels.hpp"
#include "vectors.hpp"

namespace MXKernels::detail::x86 {
namespace {

using Words [[gnu::vector_size(32)]] = std::uint32_t;

// As bfloat16's constructor does, into the low half of each lane.
__m256i rounded(__m256 values) {
  const auto bits = Words(values);
  const auto nearest = __m256(bits + 0x7FFFU + ((bits >> 16) & 1U));
  // Arithmetic leaves only quiet NaNs, which stay NaNs when they are cut short.
  const __m256 is_nan = _mm256_cmp_ps(values, values, _CMP_UNORD_Q);
  return __m256i(Words(_mm256_blendv_ps(nearest, values, is_nan)) >> 16);
}

void store_sixteen(bfloat16* to, __m256 first, __m256 second) {
  store(to, in_order(_mm256_packus_epi32(rounded(first), rounded(second))));
}

void store_sixteen(float* to, __m256 first, __m256 second) {
  store(to, first);
  store(to + 8, second);
}

template <class Stored>
void update_row(Epilogue epilogue, const float* sums, float unit, Stored* c) {
  const auto result = [&](int j) {
    const __m256 value = load_eight(sums + j) * unit * epilogue.alpha;
    if (epilogue.beta == 0) return value;
    return _mm256_fmadd_ps(_mm256_set1_ps(epilogue.beta), load_eight(c + j), value);
  };
  for (int j = 0; j < panel_width; j += 16) store_sixteen(c + j, result(j), result(j + 8));
}

// A double C is updated in double, so that beta * C loses nothing.
void update_row(Epilogue epilogue, const float* sums, float unit, double* c) {
  for (int j = 0; j < panel_width; j += 4) {
    __m256d value = _mm256_cvtps_pd(load<__m128>(sums + j)) * (double{unit} * epilogue.alpha);
    if (epilogue.beta != 0) {
      value = _mm256_fmadd_pd(_mm256_set1_pd(epilogue.beta), load<__m256d>(c + j), value);
    }
    store(c + j, value);
  }
}

template <class Stored>
void update(Epilogue epilogue, const SumRow* sums, float unit, DenseOutput c) {
  for (Index i = 0; i < c.rows; ++i) {
    update_row(epilogue, sums[i].values, unit, static_cast<Stored*>(c.data) + i * c.row_stride);
  }
}

}  // namespace

void update_rows(const Epilogue& epilogue, const SumRow* sums, float unit, const DenseOutput& c) {
  switch (c.type) {
    case ScalarType::bf16:
      return update<bfloat16>(epilogue, sums, unit, c);
    case ScalarType::f32:
      return update<float>(epilogue, sums, unit, c);
    case ScalarType::f64:
      return update<double>(epilogue, sums, unit, c);
  }
}

}  // namespace MXKernels::detail::x86
