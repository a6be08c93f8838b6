// The store step for the double MFMA, which leaves lane l every fourth column of a tile, from l/16.
// C and the bias hold doubles, with any strides. The activations other than ReLU would need libm.
#pragma once

#include "backends/activation.hpp"
#include "backends/linear_part.hpp"
#include "placement.hpp"
#include "row_tiles.hpp"

namespace MXKernels::detail::hip {

// The column of the lane's entry i, in tiles side by side.
MXKERNELS_DEVICE int double_col(int i) { return 4 * i + lane() / 16; }

// Tiles side by side from `first_col`, which is `cols` from the product's edge.
template <int Tiles>
MXKERNELS_DEVICE void store_doubles(const TileRows& rows, u32 first_col, int cols,
                                    const f64x4 (&products)[Tiles]) {
  constexpr int count = 4 * Tiles;
  const Output& output = loaded_from_here<Output>();
  const Epilogue& epilogue = output.epilogue;
  const int row = lane() % 16;
  if (row >= rows.count || cols <= 0) return;

  // Past the edge a lane reads the last column, so that no branch parts the loads.
  double values[count];
  const auto add = [&](float factor, const double* from, Index stride) MXKERNELS_INLINE_LAMBDA {
    unrolled<count>([&](auto i) {
      values[i] = linear_part(factor, from[smaller(double_col(i), cols - 1) * stride], values[i]);
    });
  };
  unrolled<count>([&](auto i) { values[i] = products[i / 4][i % 4] * epilogue.alpha; });
  if (epilogue.has_bias()) {
    const DenseInput& bias = epilogue.bias;
    const Index first = bias.offset(0, Index{rows.first_of_b} + first_col);
    add(1, static_cast<const double*>(in_global_memory(bias.data)) + first, bias.col_stride);
  }
  double* const c = static_cast<double*>(in_global_memory(output.c.data)) +
                    output.c.offset(rows.first + row, first_col);
  const Index stride = output.c.col_stride;
  if (epilogue.beta != 0) add(epilogue.beta, c, stride);

  // ReLU is the only activation that gets here, and this reads it without a vector load.
  const bool is_relu = output.fast.floor == 0;
  unrolled<count>([&](auto i) {
    const int col = used_from_here(double_col(0)) + 4 * i;
    if (col < cols) c[col * stride] = is_relu ? relu(values[i]) : values[i];
  });
}

}  // namespace MXKernels::detail::hip
