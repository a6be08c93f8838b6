// Each operation as a plain record: what the public templates fill and every kernel receives.
#pragma once

#include <cstdint>

#include "MXKernels/format/dense.hpp"
#include "MXKernels/format/options.hpp"
#include "MXKernels/format/packed.hpp"
#include "MXKernels/records/groups.hpp"

namespace MXKernels::detail {

enum class OperandKind : std::uint8_t {
  quantized,     // dense, and quantised inside the call
  prequantized,  // packed
  weight_only,   // dense, and never rounded
};

// The A of a product.
struct Operand {
  OperandKind kind = OperandKind::quantized;
  Format quantized_to = Format::mxfp4;
  ScaleRule rule = ScaleRule::even;
  int hadamard = 0;  // the size of the rotation before quantising, or 0
  DenseInput dense = {};
  PackedInput packed = {};

  // For an A that is not weight-only.
  MXKERNELS_INLINE constexpr Format format() const {
    return kind == OperandKind::prequantized ? packed.format : quantized_to;
  }

  // The type in which a product with this A is summed.
  MXKERNELS_INLINE constexpr ScalarType sum_type() const {
    const bool is_double = kind == OperandKind::weight_only && dense.type == ScalarType::f64;
    return is_double ? ScalarType::f64 : ScalarType::f32;
  }
};

// C = activation(alpha * product + beta * C + bias). With beta = 0, C is never read.
struct Epilogue {
  float alpha = 1;
  float beta = 0;        // 0 if gated
  DenseInput bias = {};  // one row, with an entry for each column of each group's product; or null
  Activation activation = Activation::none;
  bool has_swiglu_limit = false;  // or else the activation has its own
  float swiglu_limit = 0;         // 0 for none

  MXKERNELS_INLINE constexpr bool has_bias() const { return bias.data != nullptr; }

  // Whether two neighbouring columns of the product make one of C.
  MXKERNELS_INLINE constexpr bool is_gated() const {
    return activation == Activation::swiglu || activation == Activation::swiglu_gpt_oss;
  }

  // For a product whose first column has this entry of the bias: its row of B, if not transposed.
  MXKERNELS_INLINE Epilogue from_row_of_b(Index row) const {
    Epilogue rest = *this;
    if (has_bias()) {
      rest.bias.data =
          static_cast<const char*>(bias.data) + bias.offset(0, row) * size_of(bias.type);
      rest.bias.cols -= row;
    }
    return rest;
  }
};

// C[m, n] = epilogue(A[m, k] * B[n, k]^T). With groups, B has n rows for each of them, and rows of
// C that lie in no group are left as they are.
//
// A transposed B is [k, n], with k rows for each group. Its blocks then run along n.
struct GemmProblem {
  Operand a;
  PackedInput b;
  DenseOutput c;
  Epilogue epilogue;
  Groups groups = {};
  bool is_b_transposed = false;
  Accumulation accumulation = Accumulation::fp32;

  MXKERNELS_INLINE constexpr Index m() const { return c.rows; }
  MXKERNELS_INLINE constexpr Index n() const { return epilogue.is_gated() ? 2 * c.cols : c.cols; }
  MXKERNELS_INLINE constexpr Index k() const {
    return is_b_transposed ? b.rows / groups.matrices() : b.cols;
  }
};

struct QuantizeProblem {
  DenseInput from;
  PackedOutput to;
  ScaleRule rule = ScaleRule::even;
  int hadamard = 0;
};

struct DequantizeProblem {
  PackedInput from;
  DenseOutput to;
};

struct RepackProblem {
  PackedInput from;
  PackedOutput to;
};

struct InterleaveProblem {
  PackedInput even;
  PackedInput odd;
  PackedOutput to;
};

// Between types and strides, with a rotation of this size unless it is 0.
struct CopyProblem {
  DenseInput from;
  DenseOutput to;
  int hadamard = 0;
};

// to = epilogue(from), where `from` holds a product's accumulators. Rows in no group are skipped.
struct EpilogueProblem {
  DenseInput from;
  DenseOutput to;
  Epilogue epilogue;
  Groups groups;
};

// Writes the offsets that the groups have among these rows, counted from the first of them.
struct RebaseProblem {
  Groups from;
  Interval rows;
  std::int64_t* to = nullptr;
};

struct ZeroProblem {
  std::uint8_t* to = nullptr;
  Index bytes = 0;
};

}  // namespace MXKernels::detail
