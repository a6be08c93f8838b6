// One workgroup's tile of C on gfx950, from quantised operands with aiter's scales. At 256x256:
//
//                      wave 0   wave 1   wave 2   wave 3
//                     +--------+--------+--------+--------+
//     B, registers    | 64 cols|        |        |        |
//     +---------+     +--------+--------+--------+--------+
//     | A, LDS  |     | 16 x 4 |        |        |        |     A wave has 256 accumulators
//     | 256 rows|     | tiles  |        |        |        |     in each lane's AGPRs.
//     +---------+     +--------+--------+--------+--------+
//
// A stage is 256 of K, and a wave multiplies it one row tile at a time. Between the MFMAs go the
// global loads of the stage after next, and the LDS reads for two row tiles ahead. The one barrier
// comes two row tiles before the end, so those reads run on into the next stage.
//
// Three stages make a ring. The last three are compiled apart from the loop, so the first stage
// takes whichever place in the ring makes them end on its last. With eight stages:
//
//     stage          0   1 | 2   3   4 |     5         6         7
//     place in ring  1   2 | 0   1   2 |     0         1         2
//                    entry | main loop | loads the   loads    stores each row tile of C
//                          |           | end of K    nothing  among the next one's MFMAs
#pragma once

#include "large_operands.hpp"
#include "store.hpp"

namespace MXKernels::detail::hip {

template <TileVariant Variant>
class LargeProduct {
  static constexpr int row_tiles = Variant.shape.row_tiles();
  static constexpr int col_tiles = Variant.shape.wave_col_tiles();
  static constexpr int read_ahead = 2;  // row tiles
  static constexpr int barrier_row = row_tiles - read_ahead;
  static constexpr int last_ring = large_depth - 1;
  static constexpr int widest_code =
      larger(element_format(Variant.a_format).bits, element_format(Variant.b_format).bits);
  static constexpr int wait_states_after_mfma = widest_code == 8 ? 12 : 8;

  using A = LdsOperand<Variant.a_format, row_tiles>;
  using AFragments = FragmentPair<Variant.a_format>;
  using B = RegisterOperand<Variant.b_format, col_tiles>;
  static constexpr int stage_loads = A::instructions + B::instructions;
  static_assert(2 * stage_loads < 64, "vmcnt has six bits, and two stages are in flight");

  // What a stage loads.
  enum class Loads : std::uint8_t { whole_stage, last_stage, nothing };

 public:
  MXKERNELS_DEVICE LargeProduct(const GemmHead& head, const GemmArguments& arguments,
                                const TileRows& rows, u32 first_col)
      : rows_(rows),
        first_col_(first_col + wave() * col_tiles * fragment_rows),
        cols_(head.n - static_cast<int>(first_col_)),
        blocks_(head.blocks()),
        a_(arguments.packed_a(head), rows.first, rows.count),
        b_(head.b(), rows.first_of_b + first_col_, cols_) {}

  MXKERNELS_DEVICE void run() {
    Store store(rows_, first_col_, cols_);
    store.load_bias();

    const u32 early_stages = (blocks_ - 1) / large_stage_blocks + 1 - large_depth;
    enter_ring(early_stages % large_depth);
    for (u32 turns = early_stages / large_depth; turns > 0; --turns) {
      unrolled<large_depth>([&](auto ring) { run_stage<ring, Loads::whole_stage>(); });
      finish_mfmas<row_tiles - 1>();
    }
    join_paths();
    run_stage<0, Loads::last_stage>();
    run_stage<1, Loads::nothing>();
    finish_mfmas<row_tiles - 1>();

    b_.template clear_scales_from<last_ring>(last_blocks());
    f32x4 bias[col_tiles] = {};
    store.gather_bias(bias);
    if (!store.is_plain_bf16()) [[unlikely]] {
      store.widen_f16_bias(bias);
      run_last_stage_in_a_loop(store, bias);
      s_endpgm();
    }
    run_last_stage(store, bias);
  }

 private:
  MXKERNELS_DEVICE int last_blocks() const { return (blocks_ - 1) % large_stage_blocks + 1; }

  // Runs the stages that come before the ring's first place, and starts the loads of the next two.
  // No branch has an else, for which the compiler would keep a second set of accumulators.
  MXKERNELS_DEVICE void enter_ring(u32 stages) {
    if (stages >= 1) {
      if (stages == 2) load_stage<1>();
      load_stage<2>();
    }
    a_.forget_addresses();
    load_stage<0>();
    join_paths();
    if (stages == 2) {
      sync_workgroup_leaving<2 * stage_loads>();
      run_stage_alone<1>();
    }
    join_paths();
    sync_workgroup_leaving<stage_loads>();
    load_stage<1>();
    if (stages >= 1) run_stage_alone<2>();
    join_paths();
    sync_workgroup_leaving<stage_loads>();
    unrolled<read_ahead>([&](auto row) { read_a<0, row>(); });
  }

  template <int Ring>
  MXKERNELS_DEVICE void load_stage() {
    unrolled<B::loads>([&](auto i) { b_.template load<Ring, i, false>(0); });
    unrolled<A::loads>([&](auto i) { a_.template load<Ring, i, false>(0); });
    next_stage();
    sched_barrier();
  }

  MXKERNELS_DEVICE void next_stage() {
    a_.next_stage();
    b_.next_stage();
  }

  // After each branch. The compiler would otherwise move the accumulators to VGPRs and back, or
  // give the branch an else in which to compute the addresses that both paths need.
  MXKERNELS_DEVICE void join_paths() {
    a_.forget_addresses();
    unrolled<row_tiles>([&](auto row) {
      unrolled<col_tiles>([&](auto col) { pin<RegisterFile::agpr>(accumulators_[row][col]); });
    });
  }

  // Wherever the compiler may move accumulators. Earlier rows' MFMAs are far enough back.
  template <int Row>
  MXKERNELS_DEVICE void finish_mfmas() {
    s_nop<wait_states_after_mfma, RegisterFile::agpr>(accumulators_[Row]);
  }

  // Spreads an operand's loads over the row tiles before the barrier, as early as one in each.
  template <int Ring, int Row, Loads What, class Operand>
  MXKERNELS_DEVICE void load_share(Operand& operand) {
    if constexpr (What != Loads::nothing) {
      constexpr int rows = smaller(Operand::loads, barrier_row);
      constexpr auto before = [](int row) {
        return static_cast<int>(ceil_div(smaller(row, rows) * Operand::loads, rows));
      };
      unrolled<before(Row + 1), before(Row)>([&](auto i) {
        operand.template load<Ring, i, What == Loads::last_stage>(last_blocks());
      });
    }
  }

  template <int Ring, int Row>
  MXKERNELS_DEVICE void read_a() {
    // Or the compiler would pair the reads of two row tiles, and then copy their results apart.
    sched_barrier();
    AFragments& pair = a_fragments_[Row / 2];
    if constexpr (Row % 2 == 0) pair.scales = a_.template read_scales<Ring>(Row);
    a_.template read_codes<Ring>(Row, pair.codes[Row % 2]);
  }

  template <int Ring, int Row, int Col, int Step>
  MXKERNELS_DEVICE void mfma() {
    mfma_scale_in_place<RegisterFile::agpr>(b_.template fragment<Ring, Col, Step>(),
                                            a_fragments_[Row / 2].template fragment<Row, Step>(),
                                            accumulators_[Row][Col]);
  }

  template <int Ring, int Row, Loads What>
  MXKERNELS_DEVICE void run_row() {
    constexpr int loaded_ring = (Ring + 2) % large_depth;
    load_share<loaded_ring, Row, What>(a_);
    // A load into LDS needs an instruction between itself and the write of its address to M0.
    sched_group_barrier<Scheduled::scalar>();
    sched_group_barrier<Scheduled::lds_read>();
    sched_barrier();
    // LDS answers in order, so one wait for the last step serves both.
    computed_by_here(a_fragments_[Row / 2].codes[Row % 2][large_steps - 1]);
    unrolled<col_tiles>([&](auto col) { mfma<Ring, Row, col, 0>(); });
    sched_barrier();
    load_share<loaded_ring, Row, What>(b_);
    sched_barrier();
    unrolled<col_tiles>([&](auto col) { mfma<Ring, Row, col, 1>(); });
    sched_barrier();
  }

  template <int Ring, Loads What>
  MXKERNELS_DEVICE void run_stage() {
    unrolled<row_tiles>([&](auto row) {
      constexpr int ahead = row + read_ahead;
      if constexpr (row == barrier_row) {
        sync_workgroup_leaving<What == Loads::nothing ? 0 : stage_loads>();
      }
      read_a<(Ring + ahead / row_tiles) % large_depth, ahead % row_tiles>();
      run_row<Ring, row, What>();
    });
    next_stage();
  }

  // Loads nothing, and reads no other stage.
  template <int Ring>
  MXKERNELS_DEVICE void run_stage_alone() {
    unrolled<row_tiles + read_ahead>([&](auto row) {
      if constexpr (row < row_tiles) read_a<Ring, row>();
      if constexpr (row >= read_ahead) run_row<Ring, row - read_ahead, Loads::nothing>();
    });
    finish_mfmas<row_tiles - 1>();
  }

  // A wave issues in order, so only what stands between two MFMAs is hidden by them. Each 16x16
  // tile is therefore finished between the MFMAs of the tile below it.
  MXKERNELS_DEVICE void run_last_stage(const Store& store, const f32x4 (&bias)[col_tiles]) {
    unrolled<row_tiles + 1>([&](auto row) {
      constexpr bool multiplies = row < row_tiles;
      if constexpr (row + read_ahead < row_tiles) read_a<last_ring, row + read_ahead>();
      if constexpr (multiplies && row % 2 == 0) {
        a_fragments_[row / 2].clear_scales_from(last_blocks());
      }
      if constexpr (row == 1 || !multiplies) finish_mfmas<row - 1>();
      f32x4 pair[2];
      unrolled<col_tiles>([&](auto col) {
        if constexpr (row > 0) pair[col % 2] = v_accvgpr_read(accumulators_[row - 1][col]);
        if constexpr (multiplies) mfma<last_ring, row, col, 0>();
        sched_barrier();
        if constexpr (row > 0) {
          pair[col % 2] = store.finish_plain(pair[col % 2], bias[col]);
          if constexpr (col % 2 == 1) store.put_bf16({.row = row - 1, .col = col - 1}, pair);
        }
        sched_barrier();
        if constexpr (multiplies) mfma<last_ring, row, col, 1>();
      });
    });
  }

  // The other epilogues are too long to unroll. Each row tile leaves the AGPRs before its last
  // MFMAs, so that those too can be in the loop.
  MXKERNELS_DEVICE void run_last_stage_in_a_loop(const Store& store,
                                                 const f32x4 (&bias)[col_tiles]) const {
    // Every wave has finished with the ring's first place.
    auto& passage = A::template reuse<0, f32x4[large_waves][col_tiles][wave_size]>()[wave()];
#pragma nounroll
    for (int row = 0; row < row_tiles; ++row) {
      AFragments a;
      a.scales = a_.template read_scales<last_ring>(row) >> (row % 2 * 8);
      a_.template read_codes<last_ring>(row, a.codes[0]);
      write_row_to_lds<0, row_tiles>(accumulators_, row, passage);
      f32x4 values[col_tiles];
      for (int col = 0; col < col_tiles; ++col) values[col] = passage[col][lane()];
      a.clear_scales_from(last_blocks());
      s_nop<wait_states_before_mfma, RegisterFile::vgpr>(values);
      unrolled<large_steps * col_tiles>([&](auto i) {
        constexpr int step = i / col_tiles;
        constexpr int col = i % col_tiles;
        mfma_scale_in_place<RegisterFile::vgpr>(b_.template fragment<last_ring, col, step>(),
                                                a.template fragment<0, step>(), values[col]);
      });
      s_nop<wait_states_after_mfma, RegisterFile::vgpr>(values);
      store.put_row({.row = static_cast<u32>(row)}, values, bias);
    }
  }

  TileRows rows_;
  u32 first_col_;
  int cols_;
  u32 blocks_;
  A a_;
  B b_;
  AFragments a_fragments_[row_tiles / 2];  // only those read ahead take registers
  f32x4 accumulators_[row_tiles][col_tiles] = {};
};

}  // namespace MXKernels::detail::hip
