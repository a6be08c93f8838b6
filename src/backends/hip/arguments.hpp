// What the kernels receive. The planner fills these records and device code reads them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "MXKernels/records/problem.hpp"

namespace MXKernels::detail::hip {

inline constexpr int wave_size = 64;

// One MFMA operand: 16 rows by 4 blocks, which is one step of K.
inline constexpr int fragment_rows = 16;
inline constexpr int step_blocks = 4;

// A word of aiter's scales serves two fragments of rows.
inline constexpr int scale_tile_rows = 2 * fragment_rows;

// Kernels reach memory through 32-bit offsets from the corner of a tile, of at most this many rows
// or columns. The planner checks that they stay below `offset_limit`.
inline constexpr int max_tile_edge = 256;
inline constexpr std::uint32_t offset_limit = 1U << 31;

// The row-major and aiter layouts are both sums of strides, so one kernel serves the two:
//   element = row/16 * 16*pitch + row%16 * row + block * block
//   scale   = row/32 * 32*pitch + row/16%2 * row16 + row%16 * row
//             + block/8 * block8 + block/4%2 * block4 + block%4 * block
struct ElementStrides {
  std::uint32_t pitch, row, block;
};
struct ScaleStrides {
  std::uint32_t pitch, row16, row, block8, block4, block;
};

struct PackedMatrix {
  const std::uint8_t* elements = nullptr;
  const std::uint8_t* scales = nullptr;
  ElementStrides element_strides = {};
  ScaleStrides scale_strides = {};
};

// Rows that are contiguous, aligned to 4 bytes and a multiple of 8 long.
struct DenseRows {
  const std::uint8_t* data = nullptr;
  std::uint32_t pitch = 0;  // in bytes
  int cols = 0;
  std::uint32_t scale_bump = 0;  // the scale rule, for bfloat16 bits
};

// How C is finished and stored, as bits. The compiler spends several instructions on each step of
// an else-if, and two on a test of a bit.
struct StoreSteps {
  // The fastest way to store that is right for C. With none, it goes entry by entry.
  static constexpr std::uint32_t bf16_rows = 1;
  static constexpr std::uint32_t f32 = 2;
  static constexpr std::uint32_t strided = 4;  // with f32: four bytes at a time
  static constexpr std::uint32_t f16_rows = 64;
  static constexpr std::uint32_t any_fast_store = bf16_rows | f16_rows | f32;

  static constexpr std::uint32_t bias_and_floor = 8;
  static constexpr std::uint32_t in_a_loop = 16;  // for all that the unrolled code lacks
  static constexpr std::uint32_t beta = 32;
  static constexpr std::uint32_t f16_bias = 128;
  static constexpr std::uint32_t only_in_a_loop = f16_rows | beta | f16_bias;

  std::uint32_t bits = in_a_loop;

  MXKERNELS_INLINE constexpr bool has(std::uint32_t steps) const { return (bits & steps) != 0; }
};

// For the fast stores. Columns are the product's, so each is half a column of a gated C.
struct FastOutput {
  std::uint8_t* data = nullptr;
  std::uint32_t row_bytes = 0;
  std::uint32_t col_bytes = 0;
  float alpha = 1;
  float floor = 0;  // of the results: 0 for ReLU, or else -Inf
  StoreSteps steps;
};

// An entry is read as the halves of a float. One at `offset_limit` is zero: the lower for 16 bits,
// and both where there is no bias.
struct FastBias {
  const std::uint8_t* data = nullptr;
  std::uint32_t step = 0;  // in bytes, as are the halves' places in an entry
  std::uint32_t lower = offset_limit;
  std::uint32_t upper = offset_limit;
};

struct Output {
  FastOutput fast;
  FastBias bias;
  DenseOutput c;
  Epilogue epilogue;
};

// C is m by n, and B has n rows for each group.
struct ProductShape {
  Groups groups;
  int m = 0;
  int n = 0;
};

struct GemmArguments {
  Output output;  // with m rows for each split-K slice
  ProductShape shape;
  int blocks = 0;        // in all of K
  int slice_blocks = 0;  // in the split-K slice that one workgroup multiplies
  PackedMatrix b;
  DenseRows a_dense;
  PackedMatrix a_packed;
};

inline constexpr int max_slices = 16;

// The partial sums are row-major, `slices` matrices one after another.
struct SumArguments {
  Output output;
  ProductShape shape;
  const std::uint8_t* partials = nullptr;
  std::uint32_t pitch = 0;
  int slices = 0;
};

static_assert(offsetof(GemmArguments, output) == 0 && offsetof(SumArguments, output) == 0,
              "the store step looks for it there");

// A workgroup of a conversion writes one tile of aiter's scales.
inline constexpr int convert_rows = 32;
inline constexpr int convert_blocks = 8;
inline constexpr int convert_threads = 256;

// Each kernel reads one of the three sources.
struct ConvertArguments {
  PackedMatrix to;
  int rows = 0;
  int blocks = 0;
  ScaleRule rule = ScaleRule::even;
  bool has_elements = true;  // or repack copies only the scales
  DenseRows contiguous;
  DenseInput strided;
  PackedMatrix packed;
};

}  // namespace MXKernels::detail::hip
