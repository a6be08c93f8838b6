// One workgroup's 256x256 tile of C on gfx950, from quantised operands with aiter's scales.
//
//                      wave 0   wave 1   wave 2   wave 3
//                     +--------+--------+--------+--------+
//     B, registers    | 64 cols|        |        |        |
//     +---------+     +--------+--------+--------+--------+
//     | A, LDS  |     | 16 x 4 |        |        |        |     A wave has a SIMD to itself, and
//     | 256 rows|     | tiles  |        |        |        |     256 accumulators in each lane's
//     AGPRs.
//     +---------+     +--------+--------+--------+--------+
//
// A stage is 256 of K: 128 MFMAs a wave, in 16 slots of one row tile each. Between them go the 20
// global loads of the stage after next, A's straight into LDS, and the LDS reads for two slots
// ahead. The one barrier comes two slots before the end, so those reads run on into the next stage.
// In each half of a stage, lane l holds block l/16 of row l%16 of each fragment.
//
// The last stage of K may be short. It runs first, so that its masks stay out of the loop. There
// must be at least three stages.
#pragma once

#include "backends/hip/large_shapes.hpp"
#include "mfma.hpp"
#include "panels.hpp"
#include "store.hpp"

namespace MXKernels::detail::hip {

template <TileShape Shape>
class LargeProduct {
  static constexpr int depth = Shape.depth;
  static constexpr int row_tiles = Shape.row_tiles();
  static constexpr int col_tiles = Shape.wave_col_tiles();
  static constexpr int share = row_tiles / Shape.waves_n;  // row tiles that a wave loads
  static constexpr int loads_per_operand = 2 * share + share / 2;
  static constexpr int loads = 2 * loads_per_operand;
  static constexpr int stage_blocks = Shape.chunk_blocks();
  static constexpr int read_ahead = 2;
  static_assert(share == col_tiles, "a wave loads A and B alike");

  struct LdsTile {
    u32x4 codes[row_tiles][2 * wave_size];
    u32 scales[row_tiles / 2][wave_size];
  };

  // Two steps of some row tiles.
  template <int Tiles>
  struct Fragments {
    u32x4 codes[Tiles][2];
    u32 scales[Tiles / 2];
  };

  // Where a lane loads from, within any whole stage.
  struct Offsets {
    u32 codes[share][2];
    u32 scales[share / 2];
  };

 public:
  MXKERNELS_DEVICE LargeProduct(const GemmArguments& arguments, const TileRows& rows, u32 first_col)
      : wave_(wave()),
        rows_(rows),
        first_col_(first_col + wave_ * col_tiles * fragment_rows),
        cols_(arguments.shape.n - static_cast<int>(first_col_)),
        blocks_(arguments.blocks),
        last_stage_(static_cast<u32>(blocks_ - 1) / stage_blocks),
        is_a_row_major_(arguments.a_packed.element_strides.block == block_bytes),
        a_(arguments.a_packed, rows.first + first_loaded_row(), rows.count - first_loaded_row(),
           blocks_, mfma_place()),
        b_(arguments.b, rows.first_of_b + first_col_, cols_, blocks_, mfma_place()) {
    const ElementStrides strides = arguments.a_packed.element_strides;
    unrolled<2 * share>([&](auto i) {
      constexpr int tile = i / 2;
      constexpr int half = i % 2;
      const Place place = a_load_place(half);
      const int row = first_loaded_row() + tile * fragment_rows + place.row;
      a_offsets_.codes[tile][half] = Buffer::if_below(
          row, rows.count,
          a_.element_offset(tile, 0) + place.row * strides.row + place.block * strides.block);
      b_offsets_.codes[tile][half] =
          b_.if_row_exists(tile, b_.element_offset(tile, half) + b_.element_lane_offset());
    });
    unrolled<share / 2>([&](auto pair) {
      a_offsets_.scales[pair] =
          a_.if_row_exists(2 * pair, a_.scale_word_offset(pair, 0) + 4 * lane());
      b_offsets_.scales[pair] =
          b_.if_row_exists(2 * pair, b_.scale_word_offset(pair, 0) + 4 * lane());
    });
  }

  MXKERNELS_DEVICE void run() {
    Store store(rows_, first_col_, cols_);
    store.load_bias();
    multiply();
    finish_loads();
    store.put(accumulators_);
  }

 private:
  MXKERNELS_DEVICE int first_loaded_row() const {
    return static_cast<int>(wave_) * share * fragment_rows;
  }

  MXKERNELS_DEVICE void multiply() {
    start();
    // The loop has one way out, or the compiler would lose count of the loads in flight.
    u32 done = 0;
    do {
      unrolled<depth>([&](auto ring) {
        // Near the end it loads a stage again, from L2, so that the count of loads stays the same.
        run_stage<ring, true>(smaller(done + ring + 1, last_stage_ - 1));
      });
      done += depth;
    } while (done + depth <= last_stage_ + 1);
    if (done > last_stage_) return;
    run_stage<0, false>(0);
    if (done < last_stage_) run_stage<1, false>(0);
  }

  // Separate variables, so that the compiler sees that a load into one leaves the others readable.
  template <int Index>
  MXKERNELS_DEVICE static LdsTile& lds_tile() {
    MXKERNELS_SHARED LdsTile storage;
    return storage;
  }

  // A load fills 1 KiB of LDS in lane order, so the layout in LDS is chosen by where lanes load
  // from. aiter's elements come as whole fragments. Row-major ones come as 8 rows of 8 blocks,
  // permuted in each row against bank conflicts.
  MXKERNELS_DEVICE Place a_load_place(int half) const {
    const int row = 8 * half + lane() / 8;
    if (is_a_row_major_) return {.row = row, .block = (lane() % 8) ^ (row / 2)};
    return {.row = lane() % 16, .block = step_blocks * half + lane() / 16};
  }
  MXKERNELS_DEVICE int a_read_index(int step) const {
    const auto [row, block] = mfma_place();
    return is_a_row_major_ ? 8 * row + ((step_blocks * step + block) ^ (row / 2))
                           : wave_size * step + lane();
  }

  // Issues one of a whole stage's loads.
  template <int Ring, int Load>
  MXKERNELS_DEVICE void load(u32 stage) {
    constexpr int i = Load % loads_per_operand;
    constexpr bool is_a = Load < loads_per_operand;
    if constexpr (is_a && i < 2 * share) {
      a_.elements().load_to_lds(&lds_tile<Ring>().codes[wave_ * share + i / 2][i % 2 * wave_size],
                                a_offsets_.codes[i / 2][i % 2], a_.element_offset(0, 2 * stage));
    } else if constexpr (is_a) {
      a_.scales().load_to_lds(lds_tile<Ring>().scales[wave_ * share / 2 + i % 2],
                              a_offsets_.scales[i % 2], a_.scale_word_offset(0, stage));
    } else if constexpr (i < 2 * share) {
      b_ring_[Ring].codes[i / 2][i % 2] =
          b_.elements().load_16(b_offsets_.codes[i / 2][i % 2], b_.element_offset(0, 2 * stage));
    } else {
      b_ring_[Ring].scales[i % 2] =
          b_.scales().load_word(b_offsets_.scales[i % 2], b_.scale_word_offset(0, stage));
    }
  }

  // Brings in the last stage through registers, with zeros past K, and starts on the first.
  MXKERNELS_DEVICE void start() {
    const int blocks_left = blocks_ - static_cast<int>(last_stage_) * stage_blocks;
    Fragments<share> a;
    unrolled<2 * share>([&](auto i) {
      const u32 offset =
          Buffer::if_below(a_load_place(i % 2).block, blocks_left, a_offsets_.codes[i / 2][i % 2]);
      a.codes[i / 2][i % 2] = a_.elements().load_16(offset, a_.element_offset(0, 2 * last_stage_));
      b_ring_[0].codes[i / 2][i % 2] = b_.load_codes(i / 2, 2 * last_stage_ + i % 2);
    });
    unrolled<share / 2>([&](auto pair) {
      a.scales[pair] = a_.load_scale_word(pair, last_stage_);
      b_ring_[0].scales[pair] = b_.load_scale_word(pair, last_stage_);
    });
    sched_barrier();
    unrolled<loads>([&](auto i) { load<1, i>(0); });
    unrolled<row_tiles>([&](auto row) { s_nop_for_mfma(accumulators_.at[row]); });
    sched_barrier();

    unrolled<2 * share>([&](auto i) {
      lds_tile<0>().codes[wave_ * share + i / 2][i % 2 * wave_size + lane()] =
          a.codes[i / 2][i % 2];
    });
    unrolled<share / 2>([&](auto pair) {
      lds_tile<0>().scales[wave_ * share / 2 + pair][lane()] =
          a_.without_padding(a.scales[pair], last_stage_);
      b_ring_[0].scales[pair] = b_.without_padding(b_ring_[0].scales[pair], last_stage_);
    });
    sync_workgroup_leaving<loads>();
    unrolled<read_ahead>([&](auto row) { read_a<0, row>(); });
  }

  template <int Ring, int Row>
  MXKERNELS_DEVICE void read_a() {
    const LdsTile& from = lds_tile<Ring>();
    if constexpr (Row % 2 == 0) a_fragments_.scales[Row / 2 % 2] = from.scales[Row / 2][lane()];
    for (int step = 0; step < 2; ++step) {
      a_fragments_.codes[Row % 4][step] = from.codes[Row][a_read_index(step)];
    }
  }

  template <int Ring, bool Loads>
  MXKERNELS_DEVICE void run_stage(u32 stage_to_load) {
    unrolled<2 * row_tiles>([&](auto i) {
      constexpr int row = i / 2;
      constexpr int step = i % 2;
      constexpr int ahead = row + read_ahead;
      if constexpr (step == 0) {
        if constexpr (ahead == row_tiles) sync_workgroup_leaving<Loads ? loads : 0>();
        read_a<(Ring + ahead / row_tiles) % depth, ahead % row_tiles>();
      }
      if constexpr (Loads && i < loads) load<(Ring + 2) % depth, i>(stage_to_load);
      sched_barrier();
      const auto& b = b_ring_[Ring];
      unrolled<col_tiles>([&](auto col) {
        mfma_scale_in_agprs<PackedPanel::scale_byte(col, step), PackedPanel::scale_byte(row, step)>(
            b.codes[col][step], b.scales[col / 2], a_fragments_.codes[row % 4][step],
            a_fragments_.scales[row / 2 % 2], accumulators_.at[row][col]);
      });
      sched_barrier();
    });
    if constexpr (!Loads || Ring == depth - 1) s_nop_for_mfma(accumulators_.at[row_tiles - 1]);
  }

  u32 wave_;
  TileRows rows_;
  u32 first_col_;
  int cols_;
  int blocks_;
  u32 last_stage_;
  bool is_a_row_major_;
  PackedPanel a_;
  PackedPanel b_;
  Offsets a_offsets_;
  Offsets b_offsets_;
  Fragments<4> a_fragments_;
  Fragments<col_tiles> b_ring_[depth];
  AgprAccumulators<Shape.waves()> accumulators_;
};

}  // namespace MXKernels::detail::hip
