// What the kernels receive. The planner fills these records and device code reads them.
#pragma once

#include <cstdint>

#include "backends/problem.hpp"

namespace MXKernels::detail::hip {

inline constexpr int wave_size = 64;

// One MFMA operand: 16 rows by 4 blocks, which is one step of K.
inline constexpr int fragment_rows = 16;
inline constexpr int step_blocks = 4;

// Kernels reach memory through 32-bit offsets from the corner of a tile, of at most this many rows
// or columns. The planner checks that they stay below `offset_limit`.
inline constexpr int largest_tile_edge = 256;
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
  int rows = 0;
};

// Rows that are contiguous, aligned to 4 bytes and a multiple of 8 long.
struct DenseRows {
  const std::uint8_t* data = nullptr;
  std::uint32_t pitch = 0;  // in bytes
  int rows = 0;
  int cols = 0;
  std::uint32_t scale_bump = 0;  // the scale rule, for bfloat16 bits
};

// The fastest way to store that is right for a C. All but `general` need beta = 0.
enum class StorePath : std::uint32_t { bf16_rows, f32_rows, f32_strided, general };

// Without padding or unused halves: a kernel would reuse their registers, and so wait for this
// record before it has issued its loads.
struct Output {
  std::uint8_t* data = nullptr;
  Index row_stride = 0;
  Index col_stride = 0;
  int rows = 0;
  int cols = 0;
  Epilogue epilogue;
  std::uint32_t type = 0;  // a ScalarType
  StorePath path = StorePath::general;
};

struct GemmArguments {
  PackedMatrix b;
  int blocks = 0;        // in all of K
  int split_blocks = 0;  // in the part of K that one workgroup multiplies
  DenseRows a_dense;
  PackedMatrix a_packed;
  Output output;
  Index split_bytes = 0;  // from the output of one part of K to that of the next
};

inline constexpr int most_splits = 16;

// The partial sums are row-major, `splits` matrices one after another.
struct SumArguments {
  const std::uint8_t* partials = nullptr;
  std::uint32_t pitch = 0;
  std::uint32_t split_bytes = 0;
  int splits = 0;
  Output output;
};

// A workgroup of a conversion writes one tile of aiter's scales.
inline constexpr int convert_rows = 32;
inline constexpr int convert_blocks = 8;
inline constexpr int convert_threads = 256;

// Each kernel reads one of the three sources.
struct ConvertArguments {
  PackedMatrix to;
  int blocks = 0;
  ScaleRule rule = ScaleRule::even;
  bool has_elements = true;  // or repack copies only the scales
  DenseRows rows;
  DenseInput strided;
  PackedMatrix packed;
};

}  // namespace MXKernels::detail::hip
