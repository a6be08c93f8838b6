// Integer helpers for host and device code. Like all of format/, it needs neither Kokkos nor a GPU
// runtime's headers.
#pragma once

#include <cstdint>

// Always inlined, so that no copy built with one file's instruction set is linked into another's.
#if defined(__CUDACC__)
#define MXKERNELS_INLINE __host__ __device__ __forceinline__
#elif defined(__HIP__)
#define MXKERNELS_INLINE __attribute__((host, device, always_inline)) inline
#else
#define MXKERNELS_INLINE __attribute__((always_inline)) inline
#endif

// For a lambda in such a function.
#define MXKERNELS_INLINE_LAMBDA __attribute__((always_inline))

namespace MXKernels::detail {

// Rows, columns, strides and offsets.
using Index = std::int64_t;

MXKERNELS_INLINE constexpr Index ceil_div(Index value, Index divisor) {
  return (value + divisor - 1) / divisor;
}

MXKERNELS_INLINE constexpr Index round_up(Index value, Index multiple) {
  return ceil_div(value, multiple) * multiple;
}

template <class T>
MXKERNELS_INLINE constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
MXKERNELS_INLINE constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

// A type as an argument.
template <class T>
struct Tag {
  using type = T;
};

template <class To, class From>
MXKERNELS_INLINE constexpr To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

}  // namespace MXKernels::detail
