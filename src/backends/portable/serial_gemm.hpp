// The product of a tile by one thread: on a host, and on a device that has no teams.
#pragma once

#include "operand_values.hpp"
#include "tile.hpp"

namespace MXKernels::detail::portable {

// Plain loops of fixed length, for any compiler to vectorise on any processor.
template <class Real, int Rows, int Cols, class Values = ComputedValues>
class SerialGemm {
 public:
  explicit SerialGemm(const GemmProblem& problem)
      : problem_(problem), k_(problem.k()), tiling_(problem) {}

  Index count() const { return tiling_.count(); }

  void operator()(Index index) const {
    tiling_.for_each_tile(index, [&](const Tile& tile) { multiply(tile); });
  }

 private:
  // Eight of the narrowest vector registers.
  static constexpr int strip = 128 / sizeof(Real);

  template <int Stride>
  using Reader = BlockReader<Real, Stride, Values>;

  void multiply(const Tile& tile) const {
    Real accumulators[Rows][Cols];
    Real a[Rows][block_size];
    Real b[block_size][strip];
    for (int i = 0; i < tile.rows; ++i) {
      for (Real& accumulator : accumulators[i]) accumulator = 0;
    }

    for (Index block = 0; block < blocks_in(k_); ++block) {
      for (int i = 0; i < tile.rows; ++i) {
        Reader<1>::read(problem_.a, tile.first_row + i, block, a[i]);
      }
      for (int first = 0; first < tile.cols; first += strip) {
        problem_.is_b_transposed ? read_transposed_strip(tile, block, first, b)
                                 : read_strip(tile, block, first, b);
        for (int i = 0; i < tile.rows; ++i) add_to_strip(a[i], b, accumulators[i] + first);
      }
    }
    for (int i = 0; i < tile.rows; ++i) {
      for (int j = 0; j < tile.cols; ++j) {
        tile.store(problem_, i, j, [&](int col) { return accumulators[i][col]; });
      }
    }
  }

  void read_strip(const Tile& tile, Index block, int first, Real (&b)[block_size][strip]) const {
    const Index first_row = tile.first_row_of_b + tile.first_col + first;
    for (int j = 0; j < strip; ++j) {
      if (first + j < tile.cols) {
        Reader<strip>::read(problem_.b, first_row + j, block, &b[0][0] + j);
      } else {
        Reader<strip>::zeros(&b[0][0] + j);
      }
    }
  }

  void read_transposed_strip(const Tile& tile, Index block, int first,
                             Real (&b)[block_size][strip]) const {
    for (int k = 0; k < block_size; ++k) {
      Real row[block_size] = {};
      if (const Index term = block * block_size + k; term < k_) {
        Reader<1>::read(problem_.b, tile.first_row_of_b + term,
                        (tile.first_col + first) / block_size, row);
      }
      for (int j = 0; j < strip; ++j) b[k][j] = row[first % block_size + j];
    }
  }

  static void add_to_strip(const Real (&a)[block_size], const Real (&b)[block_size][strip],
                           Real* accumulators) {
    Real held[strip];
    for (int j = 0; j < strip; ++j) held[j] = accumulators[j];
    for (int k = 0; k < block_size; ++k) {
      for (int j = 0; j < strip; ++j) held[j] += a[k] * b[k][j];
    }
    for (int j = 0; j < strip; ++j) accumulators[j] = held[j];
  }

  GemmProblem problem_;
  Index k_;
  Tiling<Rows, Cols> tiling_;
};

}  // namespace MXKernels::detail::portable
