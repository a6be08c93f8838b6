// A strided matrix of bfloat16, float or double, with its type as a value.
#pragma once

#include <cstdint>

#include "MXKernels/format/arithmetic.hpp"
#include "MXKernels/format/storage.hpp"

namespace MXKernels::detail {

enum class ScalarType : std::uint8_t { bf16, f32, f64 };

MXKERNELS_INLINE constexpr Index size_of(ScalarType type) {
  return Index{2} << static_cast<int>(type);
}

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

template <class Real, class Void>
MXKERNELS_INLINE Real load_value(const Dense<Void>& matrix, Index row, Index col) {
  const Index at = matrix.offset(row, col);
  if (matrix.type == ScalarType::bf16) return static_cast<const bfloat16*>(matrix.data)[at];
  if (matrix.type == ScalarType::f32) return static_cast<const float*>(matrix.data)[at];
  return static_cast<Real>(static_cast<const double*>(matrix.data)[at]);
}

MXKERNELS_INLINE bfloat16 to_bfloat16(float value) { return bfloat16(value); }

// Rounds once: the float in between is made odd where it is inexact, so it never fakes a tie.
MXKERNELS_INLINE bfloat16 to_bfloat16(double value) {
  const auto nearest = static_cast<float>(value);
  auto bits = bit_cast<std::uint32_t>(nearest);
  if (nearest < value || nearest > value) {
    const bool rounded_outward = (nearest > value) == (value > 0);
    bits = (bits - (rounded_outward ? 1U : 0U)) | 1U;
  }
  return bfloat16(bit_cast<float>(bits));
}

template <class Real>
MXKERNELS_INLINE void store_value(const DenseOutput& matrix, Index row, Index col, Real value) {
  const Index at = matrix.offset(row, col);
  if (matrix.type == ScalarType::bf16) {
    static_cast<bfloat16*>(matrix.data)[at] = to_bfloat16(value);
  } else if (matrix.type == ScalarType::f32) {
    static_cast<float*>(matrix.data)[at] = static_cast<float>(value);
  } else {
    static_cast<double*>(matrix.data)[at] = value;
  }
}

}  // namespace MXKernels::detail
