// A layer of experts, and the two passes that stand round its grouped products.
#pragma once

#include <cstdint>

#include "MXKernels/records/problem.hpp"

namespace MXKernels::detail {

// The experts that each token chose: a row for each token, which only the device may read.
struct Choices {
  const void* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 1;
  bool is_wide = false;  // 64-bit, or else 32-bit; signed

  MXKERNELS_INLINE Index at(Index token, Index choice) const {
    const Index offset = token * row_stride + choice * col_stride;
    return is_wide ? static_cast<const std::int64_t*>(data)[offset]
                   : static_cast<const std::int32_t*>(data)[offset];
  }
};

// y[t] = the sum over c of weights[t, c] * (down_e * activation(up_e * x[t])), e = choices[t, c].
struct ExpertLayerProblem {
  Operand x;  // dense
  Choices choices;
  DenseInput weights;
  PackedInput up;
  PackedInput down;
  DenseOutput y;
  Epilogue up_epilogue;
  DenseInput down_bias = {};
  Accumulation accumulation = Accumulation::fp32;

  constexpr Index experts() const { return y.cols == 0 ? 0 : down.rows / y.cols; }
};

// Sorts the choices by expert, keeping their order within one, and copies its token's row for each.
// A choice outside 0 to experts - 1 is dropped.
struct DispatchProblem {
  DenseInput from;
  Choices choices;
  Index experts = 0;
  DenseOutput to;                   // of the same type, with contiguous rows that start on 16 bytes
  std::int32_t* offsets = nullptr;  // experts + 1, for the grouped products
  std::int32_t* rows = nullptr;     // of `to`, for each choice of each token; -1 if it is dropped
};

// Sums each token's rows of `from`, times their weights, in the order of its choices.
struct CombineProblem {
  DenseInput from;  // floats or doubles, with contiguous rows that start on 16 bytes
  const std::int32_t* rows = nullptr;
  DenseInput weights;
  DenseOutput to;
};

}  // namespace MXKernels::detail
