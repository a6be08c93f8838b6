// The product on a GPU. For each `Depth` terms, a team expands both operands into its scratch, and
// each thread adds outer products to accumulators in its registers. Where a tile needs fewer
// threads than the team has, they share K in slices, which are summed in order at the end.
#pragma once

#include "team_scratch.hpp"

namespace MXKernels::detail::portable {

// A thread has `Quads` x `Quads` squares of 4 x 4 accumulators, spread evenly over the tile.
template <class Real, bool QuantizesA, int Size, int Depth, int Quads>
class TiledGemm {
  static constexpr int part = Size / Quads;  // of the tile's side
  static constexpr int across = part / 4;    // threads
  static constexpr int slices = team_size / (across * across);
  static constexpr int slice_depth = Depth / slices;

  using Accumulators = Real[Quads][4][4 * Quads];
  using OperandPanel = Panel<Real, Size, Depth>;

 public:
  static constexpr int rows = Size;
  static constexpr int cols = Size;
  static constexpr int depth = Depth;
  static constexpr int min_resident_teams = sizeof(Accumulators) > 64 ? 2 : 3;

  // A thread's instructions, roughly.
  static constexpr int step_cost = slice_depth * 19 * Quads * Quads + 300;
  static constexpr int store_cost = Size * Size / team_size * 60;

  struct Panels {
    OperandPanel a;
    OperandPanel b;
  };

  struct Scratch {
    CodeTables<Real> tables;
    union {
      Panels panels;
      PartialSums<Real, slices, part, Size> sums;
    };
  };

  template <class Team>
  MXKERNELS_INLINE static void multiply(const Team& team, Scratch& scratch,
                                        const TeamOperands& operands, const Tile& tile) {
    typename Team::template Private<Accumulators> accumulators{};
    for (Index k = 0; k < operands.k; k += Depth) {
      team.together([&](int thread) MXKERNELS_INLINE_LAMBDA {
        stage_a<QuantizesA>(thread, operands, tile, k, scratch.tables.a, scratch.panels.a);
        stage_b(thread, operands, tile, k, scratch.tables.b, scratch.panels.b);
      });
      team.together([&](int thread) MXKERNELS_INLINE_LAMBDA {
        accumulate(Place(thread), scratch.panels, accumulators[thread]);
      });
    }
    // The scratch holds one part of the rows at a time.
    MXKERNELS_UNROLL(1)
    for (int first_row = 0; first_row < tile.rows; first_row += part) {
      team.together([&](int thread) MXKERNELS_INLINE_LAMBDA {
        hand_over(Place(thread), accumulators[thread], first_row / part, scratch);
      });
      team.together([&](int thread) MXKERNELS_INLINE_LAMBDA {
        scratch.sums.store(thread, operands.problem, tile, first_row);
      });
    }
  }

 private:
  // Of a thread's first square. Four neighbours form two rows and two columns, which halves the
  // distinct addresses in their loads.
  struct Place {
    MXKERNELS_INLINE explicit Place(unsigned thread)
        : slice(static_cast<int>(thread / (across * across))),
          row(static_cast<int>(thread / (2 * across) % (across / 2) * 8 + thread / 2 % 2 * 4)),
          col(static_cast<int>(thread / 4 % (across / 2) * 8 + thread % 2 * 4)) {}

    int slice;
    int row;
    int col;
  };

  // A block to a thread. Those of a transposed B run along the tile's columns.
  MXKERNELS_INLINE static void stage_b(unsigned thread, const TeamOperands& operands,
                                       const Tile& tile, Index first_k,
                                       const CodeTable<Real>& table, OperandPanel& panel) {
    static_assert(Size * Depth / block_size <= team_size);
    if (thread >= Size * Depth / block_size) return;
    const bool is_transposed = operands.problem.is_b_transposed;
    const unsigned k = is_transposed ? thread % Depth : thread / Size * block_size;
    const int j = static_cast<int>(is_transposed ? thread / Depth * block_size : thread % Size);
    const Index term = first_k + k;
    const Index col = tile.first_col + j;
    expand_block(operands.b, tile.first_row_of_b + (is_transposed ? term : col),
                 (is_transposed ? col : term) / block_size, j < tile.cols && term < operands.k,
                 table, panel.values + panel.index(k, j), is_transposed ? 1 : panel.pitch);
  }

  MXKERNELS_INLINE static void accumulate(const Place& place, const Panels& panels,
                                          Accumulators& accumulators) {
    const Real* a = panels.a.values + OperandPanel::index(place.slice * slice_depth, place.row);
    const Real* b = panels.b.values + OperandPanel::index(place.slice * slice_depth, place.col);
    MXKERNELS_UNROLL(8)
    for (int k = 0; k < slice_depth; ++k) {
      Vector<Real, 4> of_a[Quads];
      Vector<Real, 4> of_b[Quads];
      for (int quad = 0; quad < Quads; ++quad) {
        of_a[quad] = Vector<Real, 4>::load(a + k * OperandPanel::pitch + quad * part);
        of_b[quad] = Vector<Real, 4>::load(b + k * OperandPanel::pitch + quad * part);
      }
      MXKERNELS_UNROLL()
      for (int i = 0; i < 4 * Quads; ++i) {
        for (int j = 0; j < 4 * Quads; ++j) {
          accumulators[i / 4][i % 4][j] += of_a[i / 4].values[i % 4] * of_b[j / 4].values[j % 4];
        }
      }
    }
  }

  MXKERNELS_INLINE static void hand_over(const Place& place, const Accumulators& accumulators,
                                         int quad, Scratch& scratch) {
    static_assert(Quads <= 2);
    MXKERNELS_UNROLL()
    for (int i = 0; i < 4; ++i) {
      for (int j = 0; j < 4 * Quads; ++j) {
        // Indexing by `quad` would move the accumulators out of registers.
        const Real first = accumulators[0][i][j];
        const Real last = accumulators[Quads - 1][i][j];
        scratch.sums.at(place.slice, place.row + i, place.col + j / 4 * part + j % 4) =
            quad == 0 ? first : last;
      }
    }
  }
};

}  // namespace MXKernels::detail::portable
