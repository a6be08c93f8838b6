// How a product is cut up and shared among threads: a pure function of its shape.
//
// The rows of A are taken a slab at a time, and each group's rows in a slab are cut into bands. A
// cell is one band, one split-K slice and one panel of B. Threads take batches of cells in which
// panels change fastest, so that the band stays in cache while B streams by.
//
//                          panels of the group's weights
//                         +----+----+----+----+----+----+
//    slab | group 0  band |  0 |  1 |  2 |  3 |  4 |  5 |     A cell weighs as much as its rows,
//         |          band |  6 |  7 |  8 |  9 | 10 | 11 |     and a little more for decoding B.
//         | group 2  band | 12 | 13 | 14 | 15 | 16 | 17 |     An empty group has no cells.
//                         +----+----+----+----+----+----+
#pragma once

#include <cstddef>
#include <cstdint>

#include "sharing.hpp"
#include "simd/kernels.hpp"

namespace MXKernels::detail::x86 {

// What a task keeps on its stack.
inline constexpr int stack_accumulator_bytes = 32 << 10;
inline constexpr int stack_a_bytes = 16 << 10;

// Where A lies in the form that the microkernels read.
enum class Staging : std::uint8_t {
  workspace,  // written once, by a pass of its own
  stack,      // written again for each tile
};

// What scheduling needs to know of a microkernel. Cycles are for one block of one panel.
struct MicrokernelCosts {
  Index a_block_bytes;
  Index accumulator_row_bytes;
  int rows_at_once;
  double decode_cycles;
  double row_cycles;
};

template <class ABlock>
constexpr MicrokernelCosts costs_of(int rows_at_once, double decode_cycles, double row_cycles) {
  return {sizeof(ABlock), sizeof(AccumulatorsOf<ABlock>), rows_at_once, decode_cycles, row_cycles};
}

struct Shape {
  Index rows;
  Index panels;  // of one group
  Index blocks;
  Index groups = 1;  // their sizes are unknown, so the schedule supposes them equal and serves any
};

struct Schedule {
  Index slab_rows = 0;
  Index band_rows = 0;    // the tallest band
  Index row_step = 1;     // a group of several bands is cut at multiples of this
  Index decode_rows = 0;  // decoding B costs about as much as this many rows
  Index k_slices = 1;     // split-K: if several, a pass of its own sums the reduction buffer
  // A task holds a tile of accumulators, for as many of a band's panels as fit. It takes a chunk of
  // the band's blocks over all of them, and then the next chunk along K.
  Index tile_accumulator_rows = 0;
  Index chunk_a_blocks = 0;
  Sharing staging = {};
  Sharing multiplying = {};
  Sharing reducing = {};
  std::size_t reduction_buffer_offset = 0;  // in the workspace, after A
  std::size_t workspace_bytes = 0;
  double cycles = 0;  // a rough figure, for comparing schedules
};

Schedule make_schedule(const Shape& shape, const MicrokernelCosts& costs, Staging staging,
                       int threads);

}  // namespace MXKernels::detail::x86
