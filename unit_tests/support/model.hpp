// Matrices as plain values, and what the numerical contract makes of them.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "MXKernels/format/block.hpp"
#include "MXKernels/format/dense.hpp"
#include "MXKernels/format/extents.hpp"
#include "MXKernels/format/options.hpp"
#include "backends/reference/codec.hpp"

namespace MXKernels::test {

using namespace detail;

struct Table {
  Index rows = 0;
  Index cols = 0;
  std::vector<double> values;

  Table() = default;
  Table(Index row_count, Index col_count, double value = 0);
  Table(Index row_count, Index col_count, const std::function<double(Index, Index)>& value_at);

  double& operator()(Index row, Index col) { return values[row * cols + col]; }
  double operator()(Index row, Index col) const { return values[row * cols + col]; }

  // These rows.
  Table part(Interval range) const;
};

// To the nearest that the type holds.
double rounded(ScalarType type, double value);
Table rounded(ScalarType type, Table table);

// N(0, 1), rounded to bfloat16 so that every type but float16 holds it.
Table normal_table(Index rows, Index cols, std::uint32_t seed);

// The same, with each block times a power of two up to 2^spread either way, and a tenth of them 0.
Table wide_table(Index rows, Index cols, int spread, std::uint32_t seed);

struct BlockTable {
  Index rows = 0;
  Index cols = 0;
  Format format;
  std::vector<UnpackedBlock> blocks;

  BlockTable(Index row_count, Index col_count, Format block_format = Format::mxfp4)
      : rows(row_count), cols(col_count), format(block_format), blocks(rows * blocks_in(cols)) {}

  UnpackedBlock& operator()(Index row, Index block) {
    return blocks[row * blocks_in(cols) + block];
  }
  const UnpackedBlock& operator()(Index row, Index block) const {
    return blocks[row * blocks_in(cols) + block];
  }
};

// By the reference codec.
BlockTable quantize_table(const Table& table, ScaleRule rule = ScaleRule::even,
                          Format format = Format::mxfp4);
Table dequantize_table(const BlockTable& table);
Table rotated(const Table& table, int hadamard);  // as it is, for 0

// A * B^T in double, and how far from it a kernel may be: K * 2^-23 * sum |a * b|, or not at all
// where fp32 holds every partial sum in any order.
struct Product {
  Table values;
  Table tolerance;

  bool is_exact() const;
};

Product multiply(const Table& a, const Table& b);

}  // namespace MXKernels::test
