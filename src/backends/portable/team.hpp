// What the kernels for GPUs ask of a team of threads, which is nothing about its warps. A `Team`
// has:
//
//   together(step)   calls step(thread) on each of its threads, and then waits for them all
//   Private<T>       a T for each thread, which it indexes by its number
//
// So one host thread can play a whole team, and the kernels are tested without a GPU.
#pragma once

#include "MXKernels/format/arithmetic.hpp"
#include "MXKernels/format/extents.hpp"

// An array stays in registers only if the loops over it are unrolled.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(__SYCL_DEVICE_ONLY__)
#define MXKERNELS_PRAGMA(text) _Pragma(#text)
#define MXKERNELS_UNROLL(...) MXKERNELS_PRAGMA(unroll __VA_ARGS__)
#else
#define MXKERNELS_UNROLL(...)
#endif

// For code that is long and seldom run, so that all the kernels share one copy.
#if defined(__CUDACC__) || defined(__HIP__)
#define MXKERNELS_OUT_OF_LINE __attribute__((host, device, noinline)) inline
#else
#define MXKERNELS_OUT_OF_LINE inline
#endif

namespace MXKernels::detail::portable {

inline constexpr int team_size = 256;

// Teams loop over the tiles, since a league's size is an int and some backends allow less.
inline constexpr Index max_teams = 1 << 15;

// `Private` where each thread has its own registers.
template <class T>
struct InRegisters {
  T value;
  MXKERNELS_INLINE T& operator[](int /*thread*/) { return value; }
};

// What one wide load reads.
template <class T, int Count>
struct alignas(smaller<int>(Count * sizeof(T), 16)) Vector {
  T values[Count];

  MXKERNELS_INLINE static Vector load(const void* aligned) {
    return *static_cast<const Vector*>(aligned);
  }
};

}  // namespace MXKernels::detail::portable
