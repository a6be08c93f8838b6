// A tile of the product: which one an index stands for, and how its accumulators reach C.
#pragma once

#include "backends/epilogue.hpp"

namespace MXKernels::detail::portable {

template <int Height, int Width>
struct Tile {
  static_assert(Width % 2 == 0, "a gate and its up share a tile");

  Index first_row;
  Index first_col;
  Index group;
  int rows;  // 0 where the groups need fewer tiles than they might have
  int cols;

  MXKERNELS_INLINE static Index count(const GemmProblem& problem) {
    return problem.groups.max_tiles(problem.m(), Height) * ceil_div(problem.n(), Width);
  }

  MXKERNELS_INLINE static Tile at(const GemmProblem& problem, Index index) {
    const Index across = ceil_div(problem.n(), Width);
    const RowTile band = problem.groups.tile(index / across, problem.m(), Height);
    const Index col = index % across * Width;
    return {.first_row = band.rows.begin,
            .first_col = col,
            .group = band.group,
            .rows = static_cast<int>(band.rows.size()),
            .cols = static_cast<int>(smaller<Index>(Width, problem.n() - col))};
  }

  // The row that holds column j of the tile, or term j of the sum if B is transposed.
  MXKERNELS_INLINE Index row_of_b(const GemmProblem& problem, Index j) const {
    return (problem.is_b_transposed ? group * problem.k() : group * problem.n() + first_col) + j;
  }

  // Entry (i, j) of the tile, from the accumulators of its row i.
  template <class Real>
  MXKERNELS_INLINE void store(const GemmProblem& problem, int i, int j,
                              const Real* accumulators) const {
    const Epilogue epilogue = problem.epilogue.from_row_of_b(group * problem.n());
    if (!epilogue.is_gated()) {
      store_result(epilogue, problem.c, first_row + i, first_col + j, accumulators[j]);
    } else if (j % 2 == 0) {
      store_gated_result(epilogue, problem.c, first_row + i, (first_col + j) / 2, accumulators[j],
                         accumulators[j + 1]);
    }
  }
};

}  // namespace MXKernels::detail::portable
