// `portable` on a host. A thread takes a large tile of C, since decoding a block costs as much as
// multiplying it by several rows.
#pragma once

#include <algorithm>
#include <array>

#include "MXKernels/format/dense_blocks.hpp"
#include "MXKernels/format/packed_blocks.hpp"
#include "tile.hpp"

namespace MXKernels::detail::portable {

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
      for (int i = 0; i < tile_.rows; ++i) stage_a(tile_.first_row + i, block, a[i]);
      for (int first = 0; first < tile_.cols; first += strip) {
        for (int j = 0; j < strip; ++j) {
          const bool is_inside = first + j < tile_.cols;
          decode<strip>(
              is_inside ? load_block(problem_.b, tile_.row_of_b(first + j), block) : Block{},
              &b[0][0] + j);
        }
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

  using Values = std::array<std::array<Real, 16>, 256>;
  static constexpr Values values = [] {
    Values by_scale{};
    for (int i = 0; i < 256 * 16; ++i)
      by_scale[i / 16][i % 16] = decode_element<Real>(i % 16, i / 16);
    return by_scale;
  }();

  template <int Stride>
  static void decode(const Block& block, Real* to) {
    const auto& by_code = values[block.scale];
    for (const std::uint32_t word : block.codes.words) {
      for (int j = 0; j < 8; ++j, to += Stride) *to = by_code[(word >> (4 * j)) & 0xFU];
    }
  }

  void stage_a(Index row, Index block, Real (&to)[block_size]) const {
    const DenseInput& dense = problem_.a.dense;
    switch (problem_.a.kind) {
      case OperandKind::quantized:
        return decode<1>(quantize_block(dense, row, block, problem_.a.rule), to);
      case OperandKind::prequantized:
        return decode<1>(load_block(problem_.a.packed, row, block), to);
      case OperandKind::weight_only:
        std::fill_n(to, block_size, 0);
        for (int k = 0; k < block_length(dense.cols, block); ++k) {
          to[k] = load_value<Real>(dense, row, block * block_size + k);
        }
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
