// All the code that is built with AVX flags: leaf functions over contiguous memory. Call them only
// after detect_architecture; those without an instruction set in their name need AVX2, FMA and
// F16C.
//
// The linker keeps one copy of an inline function, whichever flags built it. So the files in this
// folder use no templates from std, and all that their headers define is static or always inlined.
#pragma once

#include <cstdint>

#include "MXKernels/format/native_x86.hpp"
#include "MXKernels/records/problem.hpp"

namespace MXKernels::detail::x86 {

// A panel is this many rows of B, and so columns of C.
inline constexpr int panel_width = X86Layout::panel_rows;
inline constexpr int panel_block_bytes = panel_width * block_bytes;
inline constexpr int word_bytes = 4;
inline constexpr int block_words = block_bytes / word_bytes;

// Consecutive blocks of a panel, in the order of X86Layout.
struct Panel {
  const std::uint8_t* elements;
  const std::uint8_t* scales;
};

// One row of C's accumulators under a panel.
template <class Real>
struct alignas(64) AccumulatorRow {
  Real values[panel_width];
};

// 32 steps along k of a panel's weights, decoded.
template <class Real>
struct alignas(64) WeightTile {
  Real values[block_size][panel_width];
};

// A quantised block of A, as integer_strip.hpp wants it. Its elements count the smallest step of
// their format: up to 12 halves in MXFP4, and 60 eighths in MXFP6.
struct IntegerBlock {
  using Real = float;  // of the accumulators
  // B's elements, as halves, get this added to make them unsigned.
  static constexpr int weight_offset = 12;

  std::int8_t elements[block_size];  // the 16 even ones, then the 16 odd ones
  std::uint32_t start;               // the bits of `origin`, less weight_offset * sum of `elements`
  float origin;                      // 1.5 times the scale, or NaN
};

// A block of MXINT8. AVX2 sums a dot product as two 16-bit halves, which these elements overflow
// unless each half cancels its own share of the offset.
struct WideIntegerBlock : IntegerBlock {
  std::uint32_t half_starts;  // for bytes 0 and 1 of each four elements, and for bytes 2 and 3
};

// A block of a weight-only A.
template <class Value>
struct RealBlock {
  using Real = Value;
  Real values[block_size];
};

using FloatBlock = RealBlock<float>;
using DoubleBlock = RealBlock<double>;

// A block of a weight-only A, as int16_strip.hpp wants it. The unit is 2^-14 of the largest
// element's leading bit, so it divides every bfloat16 down to 2^-7 of that bit. An element that it
// does not divide is a stray.
struct Int16Block {
  using Real = float;
  std::int16_t elements[block_size];  // in units, or 0 for a stray; in the order 0 4 2 6 1 5 3 7
  float unit;
  std::uint32_t strays;  // a bit for each of `values`
  bfloat16 values[block_size];
};

template <class ABlock>
using AccumulatorsOf = AccumulatorRow<typename ABlock::Real>;

// The part of B that will be wanted next, to be prefetched a little with each block: the hardware's
// prefetchers stop at the end of each page, and idle while a gathered copy is multiplied.
struct Prefetch {
  // Step i takes half a block's bytes at elements + i * step, and as many at `gap` after them.
  const std::uint8_t* elements;
  Index step;
  Index gap;
  const std::uint8_t* scales;
};

// accumulators[i] += row i of A times the panel.
template <class ABlock>
struct PanelProduct {
  const ABlock* a;  // all rows of one block, then of the next
  int rows;
  int blocks;
  Panel b;
  Prefetch next;
  AccumulatorsOf<ABlock>* accumulators;
};

// The same for one block, with weights that are decoded already.
template <class ABlock>
struct TileProduct {
  const ABlock* a;
  int rows;
  const WeightTile<typename ABlock::Real>* b;
  AccumulatorsOf<ABlock>* accumulators;
};

void multiply_avx2(const PanelProduct<IntegerBlock>& product);
void multiply_avx2(const PanelProduct<WideIntegerBlock>& product);
void multiply_avx2(const PanelProduct<Int16Block>& product);
void multiply_avx2(const PanelProduct<FloatBlock>& product);
void multiply_avx2(const PanelProduct<DoubleBlock>& product);
void multiply_avx2(const TileProduct<FloatBlock>& product);
void multiply_avx2(const TileProduct<DoubleBlock>& product);

void multiply_avx512(const PanelProduct<IntegerBlock>& product);
void multiply_avx512(const PanelProduct<WideIntegerBlock>& product);
void multiply_avx512(const PanelProduct<Int16Block>& product);
void multiply_avx512(const PanelProduct<FloatBlock>& product);
void multiply_avx512(const PanelProduct<DoubleBlock>& product);
void multiply_avx512(const TileProduct<FloatBlock>& product);
void multiply_avx512(const TileProduct<DoubleBlock>& product);

// These take a[0], a[stride], and so on, and consecutive blocks of b.
float dot_blocks(const FloatBlock* a, Index stride, const FloatBlock* b, int count);
double dot_blocks(const DoubleBlock* a, Index stride, const DoubleBlock* b, int count);

// C = epilogue(unit * accumulators), from all rows of one panel and then of the next. The bias and
// the rows of `c` are contiguous, and span whole panels: in a gated `c`, 16 columns for each.
void apply_epilogue(const Epilogue& epilogue, const AccumulatorRow<float>* accumulators, float unit,
                    const DenseOutput& c);
void apply_epilogue(const Epilogue& epilogue, const AccumulatorRow<double>* accumulators,
                    float unit, const DenseOutput& c);

// The codes of consecutive blocks of one row. A block lies in parts: four words in MXFP4, and in a
// wider format 16 bytes and then the rest. Part p of block b is at first + b * block_step + p *
// part_step.
template <class Byte>
struct RowCodes {
  Byte* first;
  Index part_step;
  Index block_step;
  Format format;
};

MXKERNELS_INLINE constexpr int part_bytes(Format format) {
  return element_format(format).bits == 4 ? word_bytes : 16;
}

// The functions below take at most this many blocks of a row.
inline constexpr int max_run_blocks = 64;

// A bit for each block of a run that is left to the scalar codec.
using Deferred = std::uint64_t;
static_assert(max_run_blocks <= 8 * sizeof(Deferred));

// These convert between whole blocks and contiguous values. The scales are contiguous too. A wide
// format is one of 6 or 8 bits.
Deferred encode_fp4(ScalarType type, const void* values, int count, ScaleRule rule,
                    RowCodes<std::uint8_t> codes, std::uint8_t* scales);
Deferred encode_wide(ScalarType type, const void* values, int count, ScaleRule rule,
                     RowCodes<std::uint8_t> codes, std::uint8_t* scales);
void decode_fp4(RowCodes<const std::uint8_t> codes, const std::uint8_t* scales, int count,
                ScalarType type, void* values);
Deferred decode_wide(RowCodes<const std::uint8_t> codes, const std::uint8_t* scales, int count,
                     ScalarType type, void* values);

// Applies the Hadamard rotation of that size, in place.
void rotate_blocks(int size, FloatBlock* blocks, int count);

// These write to[0], to[stride], and so on.
void expand_blocks(RowCodes<const std::uint8_t> codes, const std::uint8_t* scales, int count,
                   IntegerBlock* to, Index stride);
void expand_blocks(RowCodes<const std::uint8_t> codes, const std::uint8_t* scales, int count,
                   WideIntegerBlock* to, Index stride);
void widen_blocks(ScalarType type, const void* values, int count, FloatBlock* to, Index stride);
void split_blocks(const bfloat16* values, int count, Int16Block* to, Index stride);

// Each value becomes a float, and is then rounded to nearest.
void copy_blocks(ScalarType from_type, const void* from, int count, ScalarType to_type, void* to);

// A whole panel's elements in a layout that keeps a block's 16 bytes together. Block b of row r
// is at data + r / 16 * half_step + r % 16 * row_step + b * block_step.
template <class Byte>
struct StridedBlocks {
  Byte* data;
  Index half_step;
  Index row_step;
  Index block_step;
};

void gather_elements(const StridedBlocks<const std::uint8_t>& from, int blocks,
                     std::uint8_t* panel);
void scatter_elements(const std::uint8_t* panel, int blocks, const StridedBlocks<std::uint8_t>& to);

void transpose_tile(const WeightTile<float>& from, WeightTile<float>& to);
void transpose_tile(const WeightTile<double>& from, WeightTile<double>& to);

// These fetch a whole panel's scales for this many blocks: one tile of aiter's layout.
inline constexpr int scale_tile_blocks = 8;
void gather_aiter_scales(const std::uint8_t* tile, std::uint8_t* panel);
void gather_row_major_scales(const std::uint8_t* first, Index pitch, std::uint8_t* panel);

}  // namespace MXKernels::detail::x86
