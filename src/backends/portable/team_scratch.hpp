// What a team keeps in its scratch: part of K of an operand, and at the end its threads' sums.
#pragma once

#include "MXKernels/format/dense_blocks.hpp"
#include "team_blocks.hpp"
#include "tile.hpp"

namespace MXKernels::detail::portable {

// `Depth` terms of the sums of `Width` rows of C, or of as many columns. The padding spreads
// neighbouring threads over the banks: in a wide panel they may differ by a term, and in a narrow
// one by a block.
template <class Real, int Width, int Depth>
struct Panel {
  static constexpr int padding = 16 / sizeof(Real);
  static constexpr bool is_narrow = Width < block_size;
  static constexpr int pitch = Width + (is_narrow ? 0 : padding);
  static constexpr int block_pitch = block_size * pitch + (is_narrow ? padding : 0);
  static constexpr int blocks = Depth / block_size;

  alignas(16) Real values[blocks * block_pitch];

  MXKERNELS_INLINE static constexpr int index(unsigned k, int i) {
    return static_cast<int>(k * pitch + k / block_size * (block_pitch - block_size * pitch)) + i;
  }
};

// The operands of one product, as its teams read them.
struct TeamOperands {
  explicit TeamOperands(const GemmProblem& product)
      : problem(product), k(product.k()), packed_a(product.a.packed), b(product.b) {}

  GemmProblem problem;
  Index k;  // which the problem may divide for
  BlockSource packed_a;
  BlockSource b;
};

template <class Real>
struct CodeTables {
  CodeTable<Real> a;
  CodeTable<Real> b;

  MXKERNELS_INLINE void fill(int thread, const GemmProblem& problem) {
    a.fill(thread, problem.a.format());
    b.fill(thread, problem.b.format);
  }
};

// Writes a block's values, or zeros for a block that lies outside the operand.
template <class Real>
MXKERNELS_INLINE void expand_block(const BlockSource& source, Index row, Index block,
                                   bool is_inside, const CodeTable<Real>& table, Real* to,
                                   int stride) {
  const BlockOffsets at = source.offsets(row, block);
  if (source.has_four_bits() || !is_inside) {
    table.expand(is_inside ? source.unpack(source.fetch<4>(at)) : Block{}, to, stride);
  } else {
    table.expand(source.unpack(source.fetch<8>(at)), to, stride);
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): a reference would spill a kernel's arguments
MXKERNELS_OUT_OF_LINE UnpackedBlock quantized_block(DenseInput a, Index row, Index block,
                                                    Format format, ScaleRule rule, int hadamard) {
  return quantize_block<8>(format, a, row, block, rule, hadamard);
}

// Neighbouring threads read along the stride that is shorter.
template <class Stored, class Real, int Rows, int Depth>
MXKERNELS_INLINE void stage_values(unsigned thread, const DenseInput& a, const Tile& tile,
                                   Index first_k, Panel<Real, Rows, Depth>& panel) {
  constexpr int count = Rows * Depth / team_size;
  const bool is_down_rows = Depth > team_size || a.row_stride < a.col_stride;
  const int row = static_cast<int>(is_down_rows ? thread % Rows : thread / Depth);
  const int k = static_cast<int>(is_down_rows ? thread / Rows : thread % Depth);
  constexpr int k_step = team_size / Rows;
  constexpr int row_step = larger(team_size / Depth, 1);
  static_assert(k_step % block_size == 0 || !Panel<Real, Rows, Depth>::is_narrow);

  const int rows_left = tile.rows - row;
  const int terms_left = static_cast<int>(smaller<Index>(a.cols - first_k, Depth)) - k;
  int inside =
      is_down_rows ? (terms_left + k_step - 1) / k_step : (rows_left + row_step - 1) / row_step;
  if (rows_left <= 0 || terms_left <= 0) inside = 0;

  Stored stored[count];
  const Stored* from =
      static_cast<const Stored*>(a.data) + a.offset(tile.first_row + row, first_k + k);
  const Index step = is_down_rows ? a.offset(0, k_step) : a.offset(row_step, 0);
  MXKERNELS_UNROLL()
  for (int i = 0; i < count; ++i, from += step) stored[i] = i < inside ? *from : Stored{};
  Real* to = panel.values + panel.index(k, row);
  const int stride = is_down_rows ? panel.index(k_step, 0) : row_step;
  MXKERNELS_UNROLL()
  for (int i = 0; i < count; ++i) to[i * stride] = static_cast<Real>(stored[i]);
}

// A thread's share of A's panel, which has zeros past the end of K. An A that is quantised in the
// call has kernels of its own, since the quantiser spills their registers even where it never runs.
template <bool QuantizesA, class Real, int Rows, int Depth>
MXKERNELS_INLINE void stage_a(unsigned thread, const TeamOperands& operands, const Tile& tile,
                              Index first_k, const CodeTable<Real>& table,
                              Panel<Real, Rows, Depth>& panel) {
  const Operand& a = operands.problem.a;
  if constexpr (std::is_same_v<Real, double>) {
    stage_values<double>(thread, a.dense, tile, first_k, panel);
  } else if (!QuantizesA && a.kind == OperandKind::weight_only) {
    with_scalar_type(a.dense.type, [&]<class T>(Tag<T>) MXKERNELS_INLINE_LAMBDA {
      if constexpr (std::is_same_v<RealFor<T>, Real>) {
        stage_values<T>(thread, a.dense, tile, first_k, panel);
      }
    });
  } else {
    // The last threads take A's blocks, since the first ones take B's.
    static_assert(Rows * Depth / block_size <= team_size);
    const unsigned item = team_size - 1 - thread;
    if (item >= Rows * Depth / block_size) return;
    const int i = static_cast<int>(item % Rows);
    const unsigned k = item / Rows * block_size;
    const Index row = tile.first_row + i;
    const Index block = (first_k + k) / block_size;
    const bool is_inside = i < tile.rows && first_k + k < operands.k;
    Real* to = panel.values + panel.index(k, i);
    if constexpr (QuantizesA) {
      table.expand(is_inside
                       ? quantized_block(a.dense, row, block, a.quantized_to, a.rule, a.hadamard)
                       : UnpackedBlock{},
                   to, panel.pitch);
    } else {
      expand_block(operands.packed_a, row, block, is_inside, table, to, panel.pitch);
    }
  }
}

// The sums of `Rows` rows of a tile, over each of `Slices` parts of K.
template <class Real, int Slices, int Rows, int Cols>
struct PartialSums {
  Real values[Slices][Rows * (Cols + 1) + 1];  // padded to be read along either axis

  MXKERNELS_INLINE Real& at(int slice, int i, int j) { return values[slice][i * (Cols + 1) + j]; }

  // A thread's share of these rows of the tile. Neighbouring threads write along the shorter
  // stride.
  MXKERNELS_INLINE void store(unsigned thread, const GemmProblem& problem, const Tile& tile,
                              int first_row) {
    const bool is_down_rows = problem.c.row_stride < problem.c.col_stride;
    MXKERNELS_UNROLL(1)
    for (unsigned item = thread; item < Rows * Cols; item += team_size) {
      const int i = static_cast<int>(is_down_rows ? item % Rows : item / Cols);
      const int j = static_cast<int>(is_down_rows ? item / Rows : item % Cols);
      if (first_row + i >= tile.rows || j >= tile.cols) continue;
      tile.store(problem, first_row + i, j, [&](int col) MXKERNELS_INLINE_LAMBDA {
        Real sum = at(0, i, col);
        for (int slice = 1; slice < Slices; ++slice) sum += at(slice, i, col);
        return sum;
      });
    }
  }
};

}  // namespace MXKernels::detail::portable
