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

// Codes are loaded in pieces of 16 bytes.
inline constexpr int piece_bytes = 16;

// A word of aiter's scales serves two fragments of rows.
inline constexpr int scale_tile_rows = 2 * fragment_rows;

// Kernels reach memory through 32-bit offsets from the corner of a tile, of at most this many rows
// or columns. The planner checks that they stay below `offset_limit`.
inline constexpr int max_tile_edge = 256;
inline constexpr std::uint32_t offset_limit = 1U << 31;

// The row-major and aiter layouts are both sums of strides, so one kernel serves the two:
//   element = row/16 * 16*pitch + row%16 * row + byte/16 * piece + byte%16
//   scale   = row/32 * 32*pitch + row/16%2 * row16 + row%16 * row
//             + block/8 * block8 + block/4%2 * block4 + block%4 * block
struct ElementStrides {
  std::uint32_t pitch, row, piece;
};
struct ScaleStrides {
  std::uint32_t pitch, row16, row, block8, block4, block;
};

MXKERNELS_INLINE constexpr ElementStrides element_strides(bool is_aiter, std::uint32_t pitch) {
  return {.pitch = pitch, .row = is_aiter ? 16 : pitch, .piece = is_aiter ? 256U : 16U};
}

MXKERNELS_INLINE constexpr ScaleStrides scale_strides(bool is_aiter, std::uint32_t pitch) {
  return {.pitch = pitch,
          .row16 = is_aiter ? 1 : 16 * pitch,
          .row = is_aiter ? 4 : pitch,
          .block8 = is_aiter ? 256U : 8U,
          .block4 = is_aiter ? 2U : 4U,
          .block = is_aiter ? 64U : 1U};
}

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
  Epilogue epilogue;  // what `fast` and `bias` leave to do; its swiglu_limit always holds
};

// A record's first bytes are preloaded, as this many 8-byte parameters: see device/preload.hpp.
inline constexpr int preloaded_parameters = 7;

// All that a product needs for its first loads, but for groups and a packed A's scales.
struct GemmHead {
  static constexpr std::uint32_t aiter_b_elements = 1;
  static constexpr std::uint32_t aiter_b_scales = 2;
  static constexpr std::uint32_t aiter_a_elements = 4;
  static constexpr std::uint32_t aiter_a_scales = 8;
  static constexpr std::uint32_t transposed_b = 16;
  static constexpr std::uint32_t strided_a = 32;         // so it is read an element at a time
  static constexpr std::uint32_t has_groups = 1U << 31;  // the sign, which one instruction tests

  const std::uint8_t* b_elements = nullptr;
  const std::uint8_t* b_scales = nullptr;
  std::uint32_t b_pitch = 0;
  std::uint32_t b_scale_pitch = 0;
  std::uint32_t flags = 0;
  int n = 0;  // the product's columns
  int k = 0;
  int slice_blocks = 0;             // in the split-K slice that one workgroup multiplies
  const std::uint8_t* a = nullptr;  // dense rows, or packed elements
  std::uint32_t a_pitch = 0;
  int m = 0;

  MXKERNELS_INLINE constexpr bool has(std::uint32_t flag) const { return (flags & flag) != 0; }
  MXKERNELS_INLINE constexpr int blocks() const { return (k + 31U) / 32; }
  MXKERNELS_INLINE constexpr PackedMatrix b() const {
    return {.elements = b_elements,
            .scales = b_scales,
            .element_strides = element_strides(has(aiter_b_elements), b_pitch),
            .scale_strides = scale_strides(has(aiter_b_scales), b_scale_pitch)};
  }
};

// How a product quantises a dense A.
struct Quantizer {
  std::uint32_t scale_bump = 0;  // the scale rule, for the bits of a float or else of a bfloat16
  int hadamard = 0;
  // The format, for the kernels that take any. The last three are the bits of floats.
  std::uint32_t emax = 0;
  std::uint32_t min_normal = 0;
  std::uint32_t max = 0;
  std::uint32_t rounder = 0;  // 1.5 * 2^(23 - mantissa bits)
};

// The format of an operand that a kernel expands to bfloat16, whichever it is.
struct CodeFormat {
  Format format = Format::mxfp4;
  std::uint32_t bits = 4;
  // How far down a code moves from the top of a float16, and the fields that it then fills in a
  // pair of them.
  std::uint32_t shift = 0;
  std::uint32_t fields = 0;
  std::uint32_t factor = 0;  // a float's bits: a code's value over that float16's or integer's
};

struct GemmArguments {
  GemmHead head;
  const std::uint8_t* a_scales = nullptr;  // of a packed A
  Output output;                           // with m rows for each split-K slice
  std::uint32_t a_scale_pitch = 0;
  Quantizer quantizer;
  std::uint32_t a_step = 0;  // in bytes, along K
  Groups groups;
  CodeFormat code_format;  // of the tile kernel's packed A, or of the general kernel's B

  // The kernel passes its preloaded copy of `head`.
  MXKERNELS_INLINE constexpr PackedMatrix packed_a(const GemmHead& from) const {
    return {.elements = from.a,
            .scales = a_scales,
            .element_strides = element_strides(from.has(GemmHead::aiter_a_elements), from.a_pitch),
            .scale_strides = scale_strides(from.has(GemmHead::aiter_a_scales), a_scale_pitch)};
  }
};

inline constexpr int max_slices = 16;

// The partial sums are row-major, `slices` matrices one after another.
struct SumHead {
  const std::uint8_t* partials = nullptr;
  std::uint32_t pitch = 0;
  int slices = 0;
  int m = 0;
  int n = 0;
  std::uint32_t has_groups = 0;
};

struct SumArguments {
  SumHead head;
  Groups groups;
  Output output;
};

// The store step looks for its record here, at the start of a line of the scalar cache.
inline constexpr std::size_t output_offset = 64;
static_assert(offsetof(GemmArguments, output) == output_offset &&
              offsetof(SumArguments, output) == output_offset);

// A workgroup of a conversion writes one tile of aiter's scales.
inline constexpr int convert_rows = 32;
inline constexpr int convert_blocks = 8;
inline constexpr int convert_threads = 256;

enum class ConvertKernel : std::uint8_t {
  bf16_rows_to_mxfp4,
  f32_rows_to_mxfp4,
  doubles_to_mxfp4,
  quantize_rows,  // this and the next take bfloat16, float16 or float, any format and a rotation
  quantize_strided,
  dequantize_to_bf16_rows,
  repack,
};
inline constexpr int convert_kernels = static_cast<int>(ConvertKernel::repack) + 1;

// Each kernel uses two of the four matrices. `strided` also gives the type of `contiguous`.
struct ConvertArguments {
  PackedMatrix to;
  int rows = 0;
  int blocks = 0;
  Format format = Format::mxfp4;
  ScaleRule rule = ScaleRule::even;
  int hadamard = 0;
  std::uint32_t scale_bump = 0;  // the same rule, for bfloat16 bits
  bool has_elements = true;      // or repack copies only the scales
  DenseRows contiguous;
  DenseInput strided;
  PackedMatrix packed;
};

}  // namespace MXKernels::detail::hip
