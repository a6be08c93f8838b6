// The product on a GPU, for a few rows. A weight is used so few times that it goes from memory
// straight to the registers of the thread that multiplies it, and only A lies in the scratch. Each
// block of a step is a slice of K, and the slices are summed in order at the end.
#pragma once

#include "team_scratch.hpp"

namespace MXKernels::detail::portable {

// Not for a transposed B.
template <class Real, bool QuantizesA>
class ThinGemm {
  static constexpr int slices = 32;
  static constexpr int thread_cols = 4;

 public:
  static constexpr int rows = 4;
  static constexpr int cols = team_size / slices * thread_cols;
  static constexpr int depth = slices * block_size;
  static constexpr int min_resident_teams = 2;

  // A thread's instructions, roughly.
  static constexpr int step_cost = thread_cols * block_size * (rows + 5) + 200;
  static constexpr int store_cost = 300;

  struct Scratch {
    CodeTables<Real> tables;
    union {
      Panel<Real, rows, depth> a;
      PartialSums<Real, slices, rows, cols> sums;
    };
  };

  template <class Team>
  MXKERNELS_INLINE static void multiply(const Team& team, Scratch& scratch,
                                        const TeamOperands& operands, const Tile& tile) {
    typename Team::template Private<Accumulators> accumulators{};
    if (operands.b.has_four_bits()) {
      sum_over_k<4>(team, scratch, operands, tile, accumulators);
    } else {
      sum_over_k<8>(team, scratch, operands, tile, accumulators);
    }
    team.together([&](int thread) MXKERNELS_INLINE_LAMBDA {
      for (int i = 0; i < rows; ++i) {
        for (int j = 0; j < thread_cols; ++j) {
          scratch.sums.at(slice_of(thread), i, col_of(thread, j)) = accumulators[thread][i][j];
        }
      }
    });
    team.together([&](int thread) MXKERNELS_INLINE_LAMBDA {
      scratch.sums.store(thread, operands.problem, tile, 0);
    });
  }

 private:
  using Accumulators = Real[rows][thread_cols];

  // A block is taken in runs of codes. Unrolling them saves a few moves, but AMD's compiler then
  // spills registers.
  static constexpr int run = 8;
#ifdef __NVCC__
  static constexpr int unrolled_runs = sizeof(Real) == 4 && !QuantizesA ? block_size / run : 1;
#else
  static constexpr int unrolled_runs = 1;
#endif

  // Two neighbours share their loads of A, and the next ones read on along the same rows of B.
  MXKERNELS_INLINE static int slice_of(unsigned thread) {
    return static_cast<int>(thread / 2 % slices);
  }
  MXKERNELS_INLINE static int col_of(unsigned thread, int j) {
    return static_cast<int>(thread / (2 * slices) * 2 * thread_cols + thread % 2) + 2 * j;
  }

  template <int Width, class Team, class TeamAccumulators>
  MXKERNELS_INLINE static void sum_over_k(const Team& team, Scratch& scratch,
                                          const TeamOperands& operands, const Tile& tile,
                                          TeamAccumulators& accumulators) {
    if (operands.k == 0) return;
    typename Team::template Private<BlockOffsets[thread_cols]> row_starts;
    team.together([&](int thread) MXKERNELS_INLINE_LAMBDA {
      MXKERNELS_UNROLL()
      for (int j = 0; j < thread_cols; ++j) {
        // A column past the last repeats it, and is not stored.
        const Index col = tile.first_col + smaller(col_of(thread, j), tile.cols - 1);
        row_starts[thread][j] = operands.b.offsets(tile.first_row_of_b + col, 0);
      }
    });

    const Index blocks = blocks_in(operands.k);
    for (Index first = 0; first < blocks; first += slices) {
      typename Team::template Private<BasicBlock<Width>[thread_cols]> stored;
      team.together([&](int thread) MXKERNELS_INLINE_LAMBDA {
        const BlockOffsets along =
            operands.b.offsets(0, smaller(first + slice_of(thread), blocks - 1));
        MXKERNELS_UNROLL()
        for (int j = 0; j < thread_cols; ++j) {
          stored[thread][j] = operands.b.fetch<Width>(row_starts[thread][j] + along);
        }
        stage_a<QuantizesA>(thread, operands, tile, first * block_size, scratch.tables.a,
                            scratch.a);
      });
      team.together([&](int thread) MXKERNELS_INLINE_LAMBDA {
        if (first + slice_of(thread) >= blocks) return;
        operands.b.with_codes(stored[thread], [&](auto& codes) MXKERNELS_INLINE_LAMBDA {
          accumulate(codes, stored[thread], scratch, slice_of(thread), accumulators[thread]);
        });
      });
    }
  }

  template <class Codes, int Width>
  MXKERNELS_INLINE static void accumulate(Codes (&codes)[thread_cols],
                                          const BasicBlock<Width> (&stored)[thread_cols],
                                          const Scratch& scratch, int slice,
                                          Accumulators& accumulators) {
    Real scales[thread_cols];
    for (int j = 0; j < thread_cols; ++j) scales[j] = CodeTable<Real>::factor(stored[j].scale);
    const Real* a = scratch.a.values + slice * scratch.a.block_pitch;
    MXKERNELS_UNROLL(Width == 4 ? unrolled_runs : 1)
    for (int first = 0; first < block_size; first += run) {
      MXKERNELS_UNROLL()
      for (int k = 0; k < run; ++k) {
        const auto of_a = Vector<Real, rows>::load(a + (first + k) * rows);
        for (int j = 0; j < thread_cols; ++j) {
          // Scaling the block's sum instead could overflow where no product does.
          const Real weight = scratch.tables.b.value(codes[j], k) * scales[j];
          for (int i = 0; i < rows; ++i) accumulators[i][j] += of_a.values[i] * weight;
        }
      }
      // Registers have no index, so the next run moves to the front.
      constexpr int words = run * Width / 32;
      for (Codes& rest : codes) {
        for (int i = 0; i + words < Width; ++i) rest.words[i] = rest.words[i + words];
      }
    }
  }
};

}  // namespace MXKernels::detail::portable
