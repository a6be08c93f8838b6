// How the large kernel's operands arrive, a stage of K at a time: A straight into LDS, and B
// straight into registers. Elements are row-major or aiter's, and scales are aiter's. What lies
// past an operand's rows, or past K, arrives as zero.
#pragma once

#include "MXKernels/format/block.hpp"
#include "backends/hip/large_shapes.hpp"
#include "buffer.hpp"
#include "large_accumulators.hpp"
#include "placement.hpp"

namespace MXKernels::detail::hip {

// Codes are loaded in pieces of 16 bytes.
inline constexpr int piece_bytes = 16;

// Two row tiles over a whole stage: what one word of scales serves.
struct FragmentPair {
  u32x4 codes[2][large_steps];
  u32 scales;

  template <int Tile, int Step>
  MXKERNELS_DEVICE auto fragment() const {
    return ScaledFragment<u32x4, 2 * Step + Tile % 2>{codes[Tile % 2][Step], scales};
  }

  // The padding of scales may be NaN, which would spoil even zero codes.
  MXKERNELS_DEVICE void clear_scales_from(int end_block) {
    const int block = mfma_place().block;
    u32 word[] = {scales & (block + step_blocks < end_block ? 0xFFFFFFFFU : 0xFFFFU)};
    s_nop<wait_states_before_mfma, RegisterFile::vgpr>(word);
    scales = word[0];
  }
};

// The rows of an operand that a tile or a wave takes, and the stage that is to be loaded next.
class StagedRows {
 public:
  static constexpr int row_pieces = large_stage_blocks * block_bytes / piece_bytes;

  // `first_row` starts a tile of scales.
  MXKERNELS_DEVICE StagedRows(const PackedMatrix& matrix, u32 first_row, int rows)
      : strides_(matrix.element_strides),
        scale_pitch_(matrix.scale_strides.pitch),
        rows_(rows),
        codes_(matrix.elements + Index{first_row} * strides_.pitch),
        scales_(matrix.scales + Index{first_row} * scale_pitch_) {}

  MXKERNELS_DEVICE void next_stage() {
    code_stage_ += row_pieces * piece_stride();
    scale_stage_ += 4 * wave_size;
  }

 protected:
  // A function, so that both values are computed and there is no branch.
  MXKERNELS_DEVICE u32 by_layout(u32 if_row_major, u32 if_aiter) const {
    return strides_.row == strides_.pitch ? if_row_major : if_aiter;
  }

  // Where a lane loads from, within any stage.
  MXKERNELS_DEVICE u32 code_offset(u32 row, u32 byte) const {
    return Buffer::if_below(row, rows_,
                            row / 16 * 16 * strides_.pitch + row % 16 * strides_.row +
                                byte / piece_bytes * piece_stride() + byte % piece_bytes);
  }
  MXKERNELS_DEVICE u32 scale_offset(u32 pair) const {
    const u32 first_row = pair * scale_tile_rows;
    return Buffer::if_below(first_row + mfma_place().row, rows_,
                            first_row * scale_pitch_ + 4 * lane());
  }

  // `blocks` is the length of the stage. Only the last may be short, so only it pays for a test.
  template <bool IsLast>
  MXKERNELS_DEVICE static u32 if_in_stage(int byte, int blocks, u32 offset) {
    return IsLast ? Buffer::if_below(byte, blocks * block_bytes, offset) : offset;
  }
  template <bool IsLast>
  MXKERNELS_DEVICE static u32 if_scale_in_stage(int blocks, u32 offset) {
    return IsLast ? Buffer::if_below(mfma_place().block, blocks, offset) : offset;
  }

 private:
  MXKERNELS_DEVICE u32 piece_stride() const {
    return by_layout(piece_bytes, fragment_rows * piece_bytes);
  }

  ElementStrides strides_;
  u32 scale_pitch_;
  int rows_;

 protected:
  Buffer codes_;
  Buffer scales_;
  u32 code_stage_ = 0;
  u32 scale_stage_ = 0;
};

// The waves share out A's loads, and each reads all of it.
template <int RowTiles>
class LdsOperand : public StagedRows {
  static constexpr int tile_pieces = fragment_rows * row_pieces;
  static constexpr int code_loads = RowTiles * tile_pieces / (large_waves * wave_size);
  static constexpr int scale_loads = ceil_div(RowTiles / 2, large_waves);
  static_assert(RowTiles % 2 == 0 && RowTiles * tile_pieces % (large_waves * wave_size) == 0);

  struct LdsTile {
    u32x4 pieces[RowTiles * tile_pieces];
    u32 scales[scale_loads * large_waves][wave_size];
  };

  struct Piece {
    u32 row;
    u32 number;  // in the row's stage
  };

 public:
  static constexpr int loads = code_loads + scale_loads;
  static constexpr int instructions = loads;

  MXKERNELS_DEVICE LdsOperand(const PackedMatrix& matrix, u32 first_row, int rows)
      : StagedRows(matrix, first_row, smaller(rows, RowTiles * fragment_rows)), wave_(wave()) {
    unrolled<code_loads>([&](auto i) {
      const Piece piece = loaded_piece(i);
      offsets_[i] = code_offset(piece.row, piece.number * piece_bytes);
    });
    unrolled<scale_loads>([&](auto i) { offsets_[code_loads + i] = scale_offset(share(i)); });
    unrolled<large_steps>([&](auto step) {
      const auto [row, block] = mfma_place();
      read_indices_[step] = index_of(row, step_blocks * step + block);
    });
  }

  template <int Ring, int Load, bool IsLast>
  MXKERNELS_DEVICE void load(int blocks) const {
    if constexpr (Load < code_loads) {
      const int byte = loaded_piece(Load).number * piece_bytes;
      codes_.load_to_lds(&lds_tile<Ring>().pieces[share(Load) * wave_size],
                         if_in_stage<IsLast>(byte, blocks, offsets_[Load]), code_stage_);
    } else {
      scales_.load_to_lds(lds_tile<Ring>().scales[share(Load - code_loads)],
                          if_scale_in_stage<IsLast>(blocks, offsets_[Load]), scale_stage_);
    }
  }

  template <int Ring>
  MXKERNELS_DEVICE u32x4 read_codes(int tile, int step) const {
    return lds_tile<Ring>().pieces[tile * tile_pieces + read_indices_[step]];
  }
  template <int Ring>
  MXKERNELS_DEVICE u32 read_scales(int tile) const {
    return lds_tile<Ring>().scales[tile / 2][lane()];
  }

 private:
  // Separate variables, so that the compiler sees that a load into one leaves the others readable.
  template <int Ring>
  MXKERNELS_DEVICE static LdsTile& lds_tile() {
    MXKERNELS_SHARED LdsTile storage;
    return storage;
  }

  MXKERNELS_DEVICE u32 share(int load) const { return load * large_waves + wave_; }

  // A load fills LDS in lane order, so the layout in LDS is chosen by where lanes load from. Each
  // row tile keeps the order that it has in memory. Row-major pieces are also permuted within their
  // rows, against bank conflicts.
  MXKERNELS_DEVICE static u32 swizzle(u32 row, u32 piece) { return piece ^ (row / 2); }
  MXKERNELS_DEVICE u32 index_of(u32 row, u32 piece) const {
    return by_layout(row * row_pieces + swizzle(row, piece), piece * fragment_rows + row);
  }
  MXKERNELS_DEVICE Piece loaded_piece(int load) const {
    const u32 index = (load * large_waves + wave_ % large_waves) * wave_size + lane();
    const u32 in_tile = index % tile_pieces;
    const u32 row = by_layout(in_tile / row_pieces, in_tile % fragment_rows);
    return {.row = index / tile_pieces * fragment_rows + row,
            .number = by_layout(swizzle(row, in_tile % row_pieces), in_tile / fragment_rows)};
  }

  u32 wave_;
  u32 read_indices_[large_steps];
  u32 offsets_[loads];
};

// Each wave loads its own rows of B, as the MFMA takes them.
template <int RowTiles>
class RegisterOperand : public StagedRows {
  static constexpr int code_loads = RowTiles * large_steps;
  static constexpr int pairs = RowTiles / 2;
  static_assert(RowTiles % 2 == 0);

 public:
  static constexpr int loads = code_loads + pairs;
  static constexpr int instructions = loads;

  MXKERNELS_DEVICE RegisterOperand(const PackedMatrix& matrix, u32 first_row, int rows)
      : StagedRows(matrix, first_row, rows) {
    unrolled<code_loads>([&](auto i) {
      offsets_[i] =
          code_offset(i / large_steps * fragment_rows + mfma_place().row, byte_of(i % large_steps));
    });
    unrolled<pairs>([&](auto pair) { offsets_[code_loads + pair] = scale_offset(pair); });
  }

  template <int Ring, int Load, bool IsLast>
  MXKERNELS_DEVICE void load(int blocks) {
    if constexpr (Load < code_loads) {
      constexpr int tile = Load / large_steps;
      constexpr int step = Load % large_steps;
      ring_[Ring][tile / 2].codes[tile % 2][step] =
          codes_.load_b128(if_in_stage<IsLast>(byte_of(step), blocks, offsets_[Load]), code_stage_);
    } else {
      ring_[Ring][Load - code_loads].scales =
          scales_.load_b32(if_scale_in_stage<IsLast>(blocks, offsets_[Load]), scale_stage_);
    }
  }

  template <int Ring, int Tile, int Step>
  MXKERNELS_DEVICE auto fragment() const {
    return ring_[Ring][Tile / 2].template fragment<Tile, Step>();
  }

  template <int Ring>
  MXKERNELS_DEVICE void clear_scales_from(int end_block) {
    unrolled<pairs>([&](auto pair) { ring_[Ring][pair].clear_scales_from(end_block); });
  }

 private:
  MXKERNELS_DEVICE static int byte_of(int step) {
    return (step_blocks * step + mfma_place().block) * block_bytes;
  }

  u32 offsets_[loads];
  FragmentPair ring_[large_depth][pairs];
};

}  // namespace MXKernels::detail::hip
