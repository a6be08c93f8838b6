// Each operation as a plain record: what the public templates fill and every kernel receives.
#pragma once

#include <cstdint>

#include "../format/dense.hpp"
#include "../format/options.hpp"
#include "../format/packed.hpp"

namespace MXKernels::detail {

enum class OperandKind : std::uint8_t {
  quantized,     // a_dense, quantised inside the call by `rule`
  prequantized,  // a_packed
  weight_only,   // a_dense, never rounded
};

// C = alpha * product + beta * C. With beta = 0, C is never read.
struct Epilogue {
  float alpha = 1;
  float beta = 0;
};

// C[m, n] = epilogue(A[m, k] * B[n, k]^T)
struct GemmProblem {
  OperandKind a_kind = OperandKind::quantized;
  ScaleRule rule = ScaleRule::even;
  DenseInput a_dense;
  PackedInput a_packed;
  PackedInput b;
  DenseOutput c;
  Epilogue epilogue;

  MXKERNELS_INLINE constexpr Index m() const { return c.rows; }
  MXKERNELS_INLINE constexpr Index n() const { return b.rows; }
  MXKERNELS_INLINE constexpr Index k() const { return b.cols; }
};

struct QuantizeProblem {
  DenseInput from;
  PackedOutput to;
  ScaleRule rule = ScaleRule::even;
};

struct DequantizeProblem {
  PackedInput from;
  DenseOutput to;
};

struct RepackProblem {
  PackedInput from;
  PackedOutput to;
};

}  // namespace MXKernels::detail
