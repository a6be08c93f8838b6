// `portable` on a host. A thread takes a large tile of C, since decoding a block costs as much as
// multiplying it by several rows.
#pragma once

#include <algorithm>
#include <array>

#include "operand_values.hpp"
#include "tile.hpp"

namespace MXKernels::detail::portable {

// The values of mxfp4 are few enough to look up.
struct TabulatedValues {
  template <class Real>
  static constexpr auto mxfp4_values = [] {
    std::array<std::array<Real, 16>, 256> by_scale{};
    for (int i = 0; i < 256 * 16; ++i)
      by_scale[i / 16][i % 16] = decode_element<Real>(i % 16, i / 16);
    return by_scale;
  }();

  template <class Real>
  static Real of_mxfp4(std::uint32_t code, int scale) {
    return mxfp4_values<Real>[scale][code];
  }
};

// Plain loops of fixed length, for any compiler to vectorise on any processor.
template <class Real>
class HostTile {
 public:
  // Their accumulators take 32 KiB of stack.
  static constexpr int max_rows = 64;
  static constexpr int max_cols = 512 / sizeof(Real);

  using Place = Tile<max_rows, max_cols>;

  HostTile(const GemmProblem& problem, const Place& tile) : problem_(problem), tile_(tile) {}

  void multiply() const {
    Real accumulators[max_rows][max_cols];
    Real a[max_rows][block_size];
    Real b[block_size][strip];
    for (int i = 0; i < tile_.rows; ++i) std::fill_n(accumulators[i], max_cols, 0);

    for (Index block = 0; block < blocks_in(problem_.k()); ++block) {
      for (int i = 0; i < tile_.rows; ++i)
        Reader<1>::read(problem_.a, tile_.first_row + i, block, a[i]);
      for (int first = 0; first < tile_.cols; first += strip) {
        read_strip(block, first, b);
        for (int i = 0; i < tile_.rows; ++i) add_to_strip(a[i], b, accumulators[i] + first);
      }
    }
    for (int i = 0; i < tile_.rows; ++i) {
      for (int j = 0; j < tile_.cols; ++j) tile_.store(problem_, i, j, accumulators[i]);
    }
  }

 private:
  // Eight of the narrowest vector registers.
  static constexpr int strip = 128 / sizeof(Real);

  template <int Stride>
  using Reader = BlockReader<Real, Stride, TabulatedValues>;

  void read_strip(Index block, int first, Real (&b)[block_size][strip]) const {
    if (!problem_.is_b_transposed) {
      for (int j = 0; j < strip; ++j) {
        if (first + j < tile_.cols) {
          Reader<strip>::read(problem_.b, tile_.row_of_b(problem_, first + j), block, &b[0][0] + j);
        } else {
          Reader<strip>::zeros(&b[0][0] + j);
        }
      }
      return;
    }
    for (int k = 0; k < block_size; ++k) {
      Real row[block_size] = {};
      if (const Index term = block * block_size + k; term < problem_.k()) {
        Reader<1>::read(problem_.b, tile_.row_of_b(problem_, term),
                        (tile_.first_col + first) / block_size, row);
      }
      std::copy_n(row + first % block_size, strip, b[k]);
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

  const GemmProblem& problem_;
  Place tile_;
};

}  // namespace MXKernels::detail::portable
