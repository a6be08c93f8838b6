// The dot product of two runs of blocks, with a chain of FMAs for each vector of a block.
#include "kernels.hpp"
#include "vectors.hpp"

namespace MXKernels::detail::x86 {
namespace {

Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }

template <class Vector, class Real>
Real dot(const RealBlock<Real>* a, Index stride, const RealBlock<Real>* b, int count) {
  constexpr int lanes = sizeof(Vector) / sizeof(Real);
  constexpr int vectors = block_size / lanes;
  Vector sums[vectors] = {};
  for (int i = 0; i < count; ++i) {
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v) {
      sums[v] = fma(load<Vector>(a[i * stride].values + v * lanes),
                    load<Vector>(b[i].values + v * lanes), sums[v]);
    }
  }
#pragma GCC unroll 8
  for (int v = 1; v < vectors; ++v) sums[0] += sums[v];
  Real total = 0;
#pragma GCC unroll 4
  for (int i = 0; i < lanes; i += 2) total += sums[0][i] + sums[0][i + 1];
  return total;
}

}  // namespace

float dot_blocks(const FloatBlock* a, Index stride, const FloatBlock* b, int count) {
  return dot<Floats>(a, stride, b, count);
}

double dot_blocks(const DoubleBlock* a, Index stride, const DoubleBlock* b, int count) {
  return dot<Doubles>(a, stride, b, count);
}

}  // namespace MXKernels::detail::x86
