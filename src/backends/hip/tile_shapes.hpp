// The variants of the tile kernel. A row here is compiled, planned, listed and tested.
#pragma once

#include <array>
#include <cstdint>

#include "MXKernels/format/formats.hpp"
#include "arguments.hpp"

namespace MXKernels::detail::hip {

// The matrix instruction: gfx950's scaled one, or a bfloat16 one on expanded operands.
enum class Mfma : std::uint8_t { scaled, bf16 };

// How B's scales are fetched: a byte for each fragment from any layout, or a word for four
// fragments from aiter's.
enum class ScaleLoads : std::uint8_t { bytes, words };

struct TileShape {
  int rows = 0;
  int cols = 0;
  int waves_n = 1;  // waves side by side, which share A
  int waves_k = 1;  // waves one behind another, which share out K
  int steps = 1;    // of K, that a wave takes from each chunk
  int depth = 2;    // chunks in flight

  MXKERNELS_INLINE constexpr int row_tiles() const { return rows / fragment_rows; }
  MXKERNELS_INLINE constexpr int wave_col_tiles() const { return cols / waves_n / fragment_rows; }
  MXKERNELS_INLINE constexpr int waves() const { return waves_n * waves_k; }
  MXKERNELS_INLINE constexpr int threads() const { return waves() * wave_size; }
  MXKERNELS_INLINE constexpr int chunk_blocks() const { return waves_k * steps * step_blocks; }
};

// How C is cut up. A group's first tile starts at the last aligned row that is not past its own.
struct Tiling {
  int rows = 0;
  int cols = 0;
  int row_alignment = 1;
};

struct TileVariant {
  Mfma mfma;
  OperandKind a;
  ScaleLoads scale_loads;
  TileShape shape;
  bool offers_split_k = false;
  // A bfloat16 kernel takes any format for A, as a value.
  Format a_format = Format::mxfp4;
  Format b_format = Format::mxfp4;
  // Whether each lane quantises whole blocks of A, as floats, and can rotate them first.
  bool rotates = false;

  // Whether it is also compiled to load B non-temporally. A taller tile is seldom chosen where it
  // holds all the rows. Elements of 6 bits are row-major, so their cache lines are read again.
  MXKERNELS_INLINE constexpr bool offers_non_temporal() const {
    return shape.rows <= (rotates ? 16 : 32) && element_format(b_format).bits != 6;
  }

  // A packed A is read in whole fragments.
  MXKERNELS_INLINE constexpr Tiling tiling() const {
    return {shape.rows, shape.cols, a == OperandKind::prequantized ? fragment_rows : 1};
  }
};

constexpr auto make_tile_variants() {
  constexpr TileShape narrow_16{.rows = 16, .cols = 16, .waves_k = 4};
  constexpr TileShape narrow_32{.rows = 32, .cols = 16, .waves_k = 4};

  constexpr TileShape scaled_16x64{.rows = 16, .cols = 64, .waves_n = 2, .waves_k = 4, .steps = 2};
  constexpr TileShape scaled_32x64{.rows = 32, .cols = 64, .waves_n = 2, .waves_k = 4, .steps = 2};
  constexpr TileShape scaled_16x128{
      .rows = 16, .cols = 128, .waves_n = 4, .waves_k = 2, .steps = 4};
  constexpr TileShape scaled_32x128{
      .rows = 32, .cols = 128, .waves_n = 4, .waves_k = 2, .steps = 2, .depth = 3};
  constexpr TileShape scaled_64x128{.rows = 64, .cols = 128, .waves_n = 4, .steps = 2, .depth = 3};
  constexpr TileShape scaled_64x256{.rows = 64, .cols = 256, .waves_n = 8, .steps = 2, .depth = 3};
  constexpr TileShape scaled_128x256{
      .rows = 128, .cols = 256, .waves_n = 8, .steps = 2, .depth = 3};

  // For the wider formats and the rotation.
  constexpr TileShape wide_16x64{.rows = 16, .cols = 64, .waves_n = 2, .waves_k = 2, .steps = 2};
  constexpr TileShape wide_32x64{.rows = 32, .cols = 64, .waves_n = 2, .waves_k = 2, .steps = 2};

  // These fit the 64 KiB of LDS of gfx942 and gfx90a.
  constexpr TileShape bf16_16x64{.rows = 16, .cols = 64, .waves_n = 2, .waves_k = 2, .steps = 2};
  constexpr TileShape bf16_32x64{.rows = 32, .cols = 64, .waves_n = 2, .waves_k = 2};
  constexpr TileShape bf16_64x128{.rows = 64, .cols = 128, .waves_n = 4};
  constexpr TileShape bf16_128x256{.rows = 128, .cols = 256, .waves_n = 8};

  using enum Format;
  using enum Mfma;
  using enum OperandKind;
  using enum ScaleLoads;
  return std::to_array<TileVariant>({
      {scaled, quantized, bytes, narrow_16},
      {scaled, quantized, bytes, narrow_32},
      {scaled, quantized, words, scaled_16x64, true},
      {scaled, quantized, words, scaled_32x64, true},
      {scaled, quantized, words, scaled_16x128},
      {scaled, quantized, words, scaled_32x128},
      {scaled, quantized, words, scaled_64x256},
      {scaled, quantized, bytes, scaled_16x64, true},
      {scaled, quantized, bytes, scaled_32x128},
      {scaled, prequantized, bytes, narrow_16},
      {scaled, prequantized, bytes, scaled_32x64, true},
      {scaled, prequantized, words, scaled_32x128},
      {scaled, prequantized, words, scaled_64x128},
      {scaled, prequantized, words, scaled_128x256},
      {scaled, prequantized, bytes, scaled_64x128},

      {scaled, quantized, bytes, narrow_16, false, mxfp4, mxfp4, true},
      {scaled, quantized, bytes, wide_16x64, true, mxfp4, mxfp4, true},
      {scaled, quantized, words, scaled_16x128, false, mxfp4, mxfp4, true},
      {scaled, quantized, words, scaled_32x128, false, mxfp4, mxfp4, true},

      {scaled, quantized, bytes, wide_16x64, true, mxfp8, mxfp4, true},
      {scaled, quantized, words, scaled_16x128, false, mxfp8, mxfp4, true},
      {scaled, quantized, words, scaled_32x128, false, mxfp8, mxfp4, true},
      {scaled, prequantized, bytes, wide_32x64, true, mxfp8, mxfp4},

      {scaled, quantized, bytes, wide_16x64, true, mxfp8_e5m2, mxfp4, true},
      {scaled, quantized, words, scaled_16x128, false, mxfp8_e5m2, mxfp4, true},
      {scaled, quantized, words, scaled_32x128, false, mxfp8_e5m2, mxfp4, true},
      {scaled, prequantized, bytes, wide_32x64, true, mxfp8_e5m2, mxfp4},

      {scaled, quantized, bytes, wide_16x64, true, mxfp6, mxfp4, true},
      {scaled, quantized, words, scaled_16x128, false, mxfp6, mxfp4, true},
      {scaled, quantized, words, scaled_32x128, false, mxfp6, mxfp4, true},
      {scaled, prequantized, bytes, wide_32x64, true, mxfp6, mxfp4},

      {scaled, quantized, bytes, wide_16x64, true, mxfp6, mxfp6, true},
      {scaled, quantized, words, scaled_16x128, false, mxfp6, mxfp6, true},
      {scaled, quantized, words, scaled_32x128, false, mxfp6, mxfp6, true},
      {scaled, prequantized, bytes, wide_32x64, true, mxfp6, mxfp6},

      {scaled, quantized, bytes, wide_16x64, true, mxfp8, mxfp8, true},
      {scaled, quantized, words, scaled_16x128, false, mxfp8, mxfp8, true},
      {scaled, quantized, words, scaled_32x128, false, mxfp8, mxfp8, true},
      {scaled, prequantized, bytes, wide_32x64, true, mxfp8, mxfp8},

      {bf16, weight_only, bytes, narrow_16},
      {bf16, weight_only, bytes, bf16_16x64, true},
      {bf16, weight_only, bytes, bf16_32x64, true},
      {bf16, weight_only, bytes, bf16_64x128},
      {bf16, weight_only, bytes, bf16_128x256},
      {bf16, quantized, bytes, narrow_16},
      {bf16, quantized, bytes, bf16_16x64, true},
      {bf16, quantized, bytes, bf16_64x128},
      {bf16, prequantized, bytes, bf16_32x64, true},
      {bf16, prequantized, bytes, bf16_64x128},
      {bf16, prequantized, bytes, bf16_128x256},
  });
}

inline constexpr auto tile_variants = make_tile_variants();

// A load's cache policy is part of the instruction, and a branch round loads would upset the
// compiler's count of those in flight. So each policy has a kernel of its own.
constexpr int tile_kernel_number(int variant, bool is_b_read_once) {
  return 2 * variant + (is_b_read_once && tile_variants.at(variant).offers_non_temporal() ? 1 : 0);
}

// Where the scaled MFMA exists, only a weight-only A has a use for the bfloat16 one.
MXKERNELS_INLINE constexpr bool is_built(const TileVariant& variant, bool has_fp4) {
  if (variant.mfma == Mfma::scaled) return has_fp4;
  return variant.a == OperandKind::weight_only || !has_fp4;
}

}  // namespace MXKernels::detail::hip
