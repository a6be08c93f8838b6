// How the large kernel's operands arrive, a stage of K at a time: A straight into LDS, and B
// straight into registers. Elements are row-major or aiter's, and scales are aiter's. What lies
// past an operand's rows, or past K, arrives as zero.
#pragma once

#include <numeric>

#include "MXKernels/format/block.hpp"
#include "backends/hip/large_shapes.hpp"
#include "buffer.hpp"
#include "large_accumulators.hpp"
#include "placement.hpp"

namespace MXKernels::detail::hip {

// Two row tiles over a whole stage: what one word of scales serves.
template <Format F>
struct FragmentPair {
  CodeWords<F> codes[2][large_steps];
  u32 scales;

  template <int Tile, int Step>
  MXKERNELS_DEVICE auto fragment() const {
    return ScaledFragment<F, 2 * Step + Tile % 2>{codes[Tile % 2][Step], scales};
  }

  // The padding of scales may be NaN, which would spoil even zero codes.
  MXKERNELS_DEVICE void clear_scales_from(int end_block) {
    const int block = mfma_place().block;
    u32 word[] = {scales & (block + step_blocks < end_block ? 0xFFFFFFFFU : 0xFFFFU)};
    s_nop<wait_states_before_mfma, RegisterFile::vgpr>(word);
    scales = word[0];
  }
};

// Sets some of a fragment's registers.
template <int FirstWord, class Fragment, class Words>
MXKERNELS_DEVICE void set_words(Fragment& codes, Words words) {
  unrolled<sizeof(Words) / 4>([&](auto i) { codes[FirstWord + i] = words[i()]; });
}

// The rows of an operand that a tile or a wave takes, and the stage that is to be loaded next.
template <Format F>
class StagedRows {
 public:
  static constexpr int bits = element_format(F).bits;
  static constexpr int block_bytes = bytes_per_block(F);
  static constexpr int row_pieces = large_stage_blocks * block_bytes / piece_bytes;

  // `first_row` starts a tile of scales.
  MXKERNELS_DEVICE StagedRows(const PackedMatrix& matrix, u32 first_row, int rows)
      : strides_(matrix.element_strides),
        scale_pitch_(matrix.scale_strides.pitch),
        rows_(rows),
        codes_(matrix.elements + Index{first_row} * strides_.pitch),
        scales_(matrix.scales + Index{first_row} * scale_pitch_) {}

  MXKERNELS_DEVICE void next_stage() {
    code_stage_ += row_pieces * piece_stride_;
    scale_stage_ += 4 * wave_size;
  }

  // A function, so that both values are computed and there is no branch.
  MXKERNELS_DEVICE u32 by_layout(u32 if_row_major, u32 if_aiter) const {
    return strides_.row == strides_.pitch ? if_row_major : if_aiter;
  }

  // Where in a row's stage a byte of the lane's fragment lies. A lane holds one block, except with
  // 8 bits: there it holds 16 bytes from each half of the step.
  MXKERNELS_DEVICE static u32 byte_of(int step, int byte) {
    const int run = bits == 8 ? piece_bytes : block_bytes;
    return step * step_blocks * block_bytes +
           (byte / run * step_blocks + mfma_place().block) * run + byte % run;
  }

  // Where a lane loads from, within any stage.
  MXKERNELS_DEVICE u32 code_offset(u32 row, u32 byte) const {
    return Buffer::if_below(row, rows_,
                            row / 16 * 16 * strides_.pitch + row % 16 * strides_.row +
                                byte / piece_bytes * piece_stride_ + byte % piece_bytes);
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

  MXKERNELS_DEVICE const Buffer& codes() const { return codes_; }
  MXKERNELS_DEVICE const Buffer& scales() const { return scales_; }
  MXKERNELS_DEVICE u32 code_stage(int piece = 0) const {
    return code_stage_ + piece * piece_stride_;
  }
  MXKERNELS_DEVICE u32 scale_stage() const { return scale_stage_; }

 private:
  ElementStrides strides_;
  u32 piece_stride_ = by_layout(piece_bytes, fragment_rows* piece_bytes);
  u32 scale_pitch_;
  int rows_;
  Buffer codes_;
  Buffer scales_;
  u32 code_stage_ = 0;
  u32 scale_stage_ = 0;
};

// The waves share out A's loads, and each reads all of it.
template <Format F, int RowTiles>
class LdsOperand {
  using Rows = StagedRows<F>;
  static constexpr int row_pieces = Rows::row_pieces;
  static constexpr int tile_pieces = fragment_rows * row_pieces;
  static constexpr int code_loads = RowTiles * tile_pieces / (large_waves * wave_size);
  static constexpr int scale_loads = ceil_div(RowTiles / 2, large_waves);
  static_assert(RowTiles % 2 == 0 && RowTiles * tile_pieces % (large_waves * wave_size) == 0);

  // What one read of LDS returns. Every other block of 6-bit codes starts in the middle of a piece.
  using Part = std::conditional_t<Rows::bits == 6, u32x2, u32x4>;
  static constexpr int part_bytes = sizeof(Part);
  static constexpr int piece_parts = piece_bytes / part_bytes;
  static constexpr int fragment_parts = Rows::block_bytes / part_bytes;

  struct LdsTile {
    alignas(piece_bytes) Part parts[RowTiles * tile_pieces * piece_parts];
    u32 scales[scale_loads * large_waves][wave_size];
  };

  struct Piece {
    u32 row;
    u32 byte;  // in the row's stage
  };

 public:
  static constexpr int loads = code_loads + scale_loads;
  static constexpr int instructions = loads;

  MXKERNELS_DEVICE LdsOperand(const PackedMatrix& matrix, u32 first_row, int rows)
      : rows_(matrix, first_row, smaller(rows, RowTiles * fragment_rows)), wave_(wave()) {
    unrolled<code_loads>([&](auto i) {
      const Piece piece = loaded_piece(i);
      offsets_[i] = rows_.code_offset(piece.row, piece.byte);
    });
    unrolled<scale_loads>([&](auto i) { offsets_[code_loads + i] = rows_.scale_offset(share(i)); });
    unrolled<large_steps * fragment_parts>([&](auto i) {
      const u32 byte = Rows::byte_of(i / fragment_parts, i % fragment_parts * part_bytes);
      read_indices_[i] = index_of(mfma_place().row, byte / piece_bytes) * piece_parts +
                         byte % piece_bytes / part_bytes;
    });
  }

  MXKERNELS_DEVICE void next_stage() { rows_.next_stage(); }

  template <int Ring, int Load, bool IsLast>
  MXKERNELS_DEVICE void load(int blocks) const {
    LdsTile& tile = lds_tile<Ring>();
    if constexpr (Load < code_loads) {
      rows_.codes().load_to_lds(
          reinterpret_cast<u32x4*>(tile.parts) + share(Load) * wave_size,
          Rows::template if_in_stage<IsLast>(loaded_piece(Load).byte, blocks, offsets_[Load]),
          rows_.code_stage());
    } else {
      rows_.scales().load_to_lds(tile.scales[share(Load - code_loads)],
                                 Rows::template if_scale_in_stage<IsLast>(blocks, offsets_[Load]),
                                 rows_.scale_stage());
    }
  }

  template <int Ring>
  MXKERNELS_DEVICE void read_codes(int tile, CodeWords<F> (&to)[large_steps]) const {
    const Part* parts = lds_tile<Ring>().parts + tile * tile_pieces * piece_parts;
    unrolled<large_steps * fragment_parts>([&](auto i) {
      set_words<i % fragment_parts * part_bytes / 4>(to[i / fragment_parts],
                                                     parts[read_indices_[i]]);
    });
  }
  template <int Ring>
  MXKERNELS_DEVICE u32 read_scales(int tile) const {
    return lds_tile<Ring>().scales[tile / 2][lane_];
  }

  // Later addresses in LDS then share no term with earlier ones.
  MXKERNELS_DEVICE void forget_addresses() {
    asm volatile("" : "+s"(wave_));
    lane_ = used_from_here(lane_);
    for (u32& index : read_indices_) index = used_from_here(index);
  }

  // A place in the ring, for other data.
  template <int Ring, class Data>
  MXKERNELS_DEVICE static Data& reuse() {
    static_assert(sizeof(Data) <= sizeof(LdsTile));
    return reinterpret_cast<Data&>(lds_tile<Ring>());
  }

 private:
  // Separate variables, so that the compiler sees that a load into one leaves the others readable.
  template <int Ring>
  MXKERNELS_DEVICE static LdsTile& lds_tile() {
    // NOLINTNEXTLINE(bugprone-dynamic-static-initializers): LDS is never initialised
    MXKERNELS_SHARED LdsTile storage;
    return storage;
  }

  MXKERNELS_DEVICE u32 share(int load) const { return load * large_waves + wave_; }

  // A load fills LDS in lane order, so the layout in LDS is chosen by where lanes load from. Each
  // row tile keeps the order that it has in memory. Row-major pieces are also permuted within their
  // rows, so that the rows which start on the same bank put a piece on different ones.
  static constexpr int pieces_across_banks = 16;
  static constexpr int bank_period =
      pieces_across_banks / std::gcd(pieces_across_banks, row_pieces);
  MXKERNELS_DEVICE static u32 swizzle(u32 row, u32 piece) { return piece ^ (row / bank_period); }
  MXKERNELS_DEVICE u32 index_of(u32 row, u32 piece) const {
    return rows_.by_layout(row * row_pieces + swizzle(row, piece), piece * fragment_rows + row);
  }
  MXKERNELS_DEVICE Piece loaded_piece(int load) const {
    const u32 index = (load * large_waves + wave_ % large_waves) * wave_size + lane();
    const u32 in_tile = index % tile_pieces;
    const u32 row = rows_.by_layout(in_tile / row_pieces, in_tile % fragment_rows);
    const u32 piece = rows_.by_layout(swizzle(row, in_tile % row_pieces), in_tile / fragment_rows);
    return {.row = index / tile_pieces * fragment_rows + row, .byte = piece * piece_bytes};
  }

  Rows rows_;
  u32 wave_;
  u32 lane_ = lane();
  u32 offsets_[loads];
  u32 read_indices_[large_steps * fragment_parts];
};

// Each wave loads its own rows of B, as the MFMA takes them.
template <Format F, int RowTiles>
class RegisterOperand {
  using Rows = StagedRows<F>;
  static constexpr int fragments = RowTiles * large_steps;
  static constexpr int fragment_pieces = ceil_div(Rows::block_bytes, piece_bytes);
  static constexpr int pairs = RowTiles / 2;
  static_assert(RowTiles % 2 == 0);

 public:
  static constexpr int loads = fragments + pairs;
  static constexpr int instructions = fragments * fragment_pieces + pairs;

  MXKERNELS_DEVICE RegisterOperand(const PackedMatrix& matrix, u32 first_row, int rows)
      : rows_(matrix, first_row, rows) {
    unrolled<fragments>([&](auto i) {
      code_offsets_[i] = rows_.code_offset(i / large_steps * fragment_rows + mfma_place().row,
                                           Rows::byte_of(i % large_steps, 0));
    });
    unrolled<pairs>([&](auto pair) { scale_offsets_[pair] = rows_.scale_offset(pair); });
  }

  MXKERNELS_DEVICE void next_stage() { rows_.next_stage(); }

  template <int Ring, int Load, bool IsLast>
  MXKERNELS_DEVICE void load(int blocks) {
    if constexpr (Load < fragments) {
      constexpr int tile = Load / large_steps;
      constexpr int step = Load % large_steps;
      CodeWords<F>& codes = ring_[Ring][tile / 2].codes[tile % 2][step];
      unrolled<fragment_pieces>([&](auto piece) {
        constexpr int byte = piece * piece_bytes;
        const u32 offset = Rows::template if_in_stage<IsLast>(Rows::byte_of(step, byte), blocks,
                                                              code_offsets_[Load]);
        // Both halves of an 8-bit fragment lie on whole pieces, and 6-bit codes are row-major.
        const u32 shared = rows_.code_stage(piece * (Rows::bits == 8 ? step_blocks : 1));
        if constexpr (byte + piece_bytes <= Rows::block_bytes) {
          set_words<byte / 4>(codes, rows_.codes().load_b128(offset, shared));
        } else {
          set_words<byte / 4>(codes, rows_.codes().load_b64(offset, shared));
        }
      });
    } else {
      constexpr int pair = Load - fragments;
      ring_[Ring][pair].scales = rows_.scales().load_b32(
          Rows::template if_scale_in_stage<IsLast>(blocks, scale_offsets_[pair]),
          rows_.scale_stage());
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
  Rows rows_;
  u32 code_offsets_[fragments];
  u32 scale_offsets_[pairs];
  FragmentPair<F> ring_[large_depth][pairs];
};

}  // namespace MXKernels::detail::hip
