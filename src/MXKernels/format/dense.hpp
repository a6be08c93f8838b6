// A strided matrix of floating-point numbers, with its type as a value.
#pragma once

#include <cstdint>
#include <type_traits>

#include "MXKernels/format/arithmetic.hpp"
#include "MXKernels/format/storage.hpp"

namespace MXKernels::detail {

enum class ScalarType : std::uint8_t { bf16, f32, f64, f16 };

// Calls `function` with the Tag of the type.
#if defined(__NVCC__)
#pragma nv_exec_check_disable  // `function` exists only on the side that calls this
#endif
template <class Function>
MXKERNELS_INLINE constexpr auto with_scalar_type(ScalarType type, const Function& function) {
  switch (type) {
    case ScalarType::bf16:
      return function(Tag<bfloat16>{});
    case ScalarType::f32:
      return function(Tag<float>{});
    case ScalarType::f64:
      return function(Tag<double>{});
    case ScalarType::f16:
      return function(Tag<float16>{});
  }
  __builtin_unreachable();
}

MXKERNELS_INLINE constexpr Index size_of(ScalarType type) {
  return with_scalar_type(
      type, []<class T>(Tag<T>) MXKERNELS_INLINE_LAMBDA { return static_cast<Index>(sizeof(T)); });
}

// The type in which values of T are computed, which holds them all.
template <class T>
using RealFor = std::conditional_t<std::is_same_v<T, double>, double, float>;

// Strides count elements. `data` is aligned to one element and no more.
template <class Void>
struct Dense {
  Void* data = nullptr;
  ScalarType type = ScalarType::bf16;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 1;

  MXKERNELS_INLINE constexpr Index offset(Index row, Index col) const {
    return row * row_stride + col * col_stride;
  }
};

using DenseInput = Dense<const void>;
using DenseOutput = Dense<void>;

MXKERNELS_INLINE constexpr DenseInput as_input(const DenseOutput& matrix) {
  const auto& [data, type, rows, cols, row_stride, col_stride] = matrix;
  return {data, type, rows, cols, row_stride, col_stride};
}

// Rounds once, to nearest.
template <class To, class Real>
MXKERNELS_INLINE To round_to(Real value) {
  if constexpr (sizeof(To) == 2 && std::is_same_v<Real, double>) {
    // The float in between is made odd where it is inexact, so it never fakes a tie.
    const auto nearest = static_cast<float>(value);
    auto bits = bit_cast<std::uint32_t>(nearest);
    if (nearest < value || nearest > value) {
      const bool rounded_outward = (nearest > value) == (value > 0);
      bits = (bits - (rounded_outward ? 1U : 0U)) | 1U;
    }
    return To(bit_cast<float>(bits));
  } else {
    return static_cast<To>(value);
  }
}

template <class Real, class Void>
MXKERNELS_INLINE Real load_value(const Dense<Void>& matrix, Index row, Index col) {
  const Index at = matrix.offset(row, col);
  return with_scalar_type(matrix.type, [&]<class T>(Tag<T>) MXKERNELS_INLINE_LAMBDA {
    return static_cast<Real>(static_cast<const T*>(matrix.data)[at]);
  });
}

template <class Real>
MXKERNELS_INLINE void store_value(const DenseOutput& matrix, Index row, Index col, Real value) {
  const Index at = matrix.offset(row, col);
  with_scalar_type(matrix.type, [&]<class T>(Tag<T>) MXKERNELS_INLINE_LAMBDA {
    static_cast<T*>(matrix.data)[at] = round_to<T>(value);
  });
}

}  // namespace MXKernels::detail
