// Where the mma.sync kernels store a batch, and which of their ways to do so suit it.
#pragma once

#include "backends/cuda/sm80_tiling.hpp"

namespace MXKernels::detail::cuda::sm80 {

struct Output {
  Output(const DenseOutput& c, const Epilogue& applied, const Batch& batch, const Tiling& tiling,
         const SharedLayout& layout)
      : matrix(c),
        epilogue(applied),
        n(static_cast<int>(c.cols) << int{epilogue.is_gated()}),
        is_gated(epilogue.is_gated()),
        has_vectors(c.col_stride == 1 && is_aligned(c.data, 16) &&
                    c.row_stride * size_of(c.type) % 16 == 0),
        is_simple(is_simple_store(c, epilogue)),
        is_direct(suits_direct_store(c, epilogue, batch.groups) && has_direct_store(tiling)),
        runs_down(c.row_stride < c.col_stride),
        minor_shift(log2_of(runs_down ? layout.store_rows : tiling.block_n() / run_size)),
        row_step(runs_down ? 0 : tiling.threads() >> minor_shift),
        col_step(runs_down ? run_size * tiling.threads() >> minor_shift : 0),
        offset_step(c.offset(row_step, col_step >> int{is_gated})) {}

  DenseOutput matrix;  // the batch's rows
  Epilogue epilogue;
  int n;
  bool is_gated;
  bool has_vectors;  // along its rows
  bool is_simple;
  bool is_direct;
  bool runs_down;   // whether neighbouring threads take rows, or runs of one row
  int minor_shift;  // the logarithm of how many of those there are
  // From one of a thread's runs to its next.
  int row_step;
  int col_step;
  Index offset_step;
};

}  // namespace MXKernels::detail::cuda::sm80
