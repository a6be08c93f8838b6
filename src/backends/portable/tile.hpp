// The tiles of a product: which ones an index stands for, and how their sums reach C.
#pragma once

#include "backends/epilogue.hpp"
#include "bands.hpp"

namespace MXKernels::detail::portable {

struct Tile {
  Index first_row;
  Index first_col;
  Index first_row_of_b;  // of its group
  Index first_bias;      // of its group
  int rows;
  int cols;

  // Entry (i, j) of the tile. `sum_at` gives the sums of row i by column.
  template <class Sums>
  MXKERNELS_INLINE void store(const GemmProblem& problem, int i, int j, const Sums& sum_at) const {
    const Epilogue epilogue = problem.epilogue.from_row_of_b(first_bias);
    if (!epilogue.is_gated()) {
      store_result(epilogue, problem.c, first_row + i, first_col + j, sum_at(j));
    } else if (j % 2 == 0) {
      store_gated_result(epilogue, problem.c, first_row + i, (first_col + j) / 2, sum_at(j),
                         sum_at(j + 1));
    }
  }
};

// Indices from 0 to count() - 1 share the tiles. Without groups, each has one.
template <int Height, int Width>
class Tiling {
  static_assert(Width % block_size == 0,
                "a tile holds whole blocks of a transposed B, and so each gate with its up");

 public:
  explicit Tiling(const GemmProblem& problem)
      : bands_(problem.groups, problem.m(), Height),
        n_(problem.n()),
        rows_of_b_(problem.is_b_transposed ? problem.k() : problem.n()) {}

  MXKERNELS_INLINE Index count() const { return bands_.count() * ceil_div(n_, Width); }

  template <class Visitor>
  MXKERNELS_INLINE void for_each_tile(Index index, const Visitor& visit) const {
    const Index across = ceil_div(n_, Width);
    const Index col = index % across * Width;
    bands_.for_each_band(index / across, [&](const Band& band) MXKERNELS_INLINE_LAMBDA {
      visit(Tile{.first_row = band.rows.begin,
                 .first_col = col,
                 .first_row_of_b = band.group * rows_of_b_,
                 .first_bias = band.group * n_,
                 .rows = static_cast<int>(band.rows.size()),
                 .cols = static_cast<int>(smaller<Index>(Width, n_ - col))});
    });
  }

 private:
  BandSlots<> bands_;
  Index n_;
  Index rows_of_b_;  // in a group
};

}  // namespace MXKernels::detail::portable
