// How a product is cut up and shared among threads: a pure function of its shape.
//
// The rows of A are taken a slab at a time, and each group's rows in a slab are cut into bands. A
// cell is one band, one split of K and one panel of B. Threads take runs of cells in which panels
// change fastest, so that the band stays in cache while B streams by.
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
inline constexpr int stack_sum_rows = 256;
inline constexpr int stack_a_bytes = 16 << 10;

// Where A lies in the form that the tiles read.
enum class Staging : std::uint8_t {
  workspace,  // written once, by a pass of its own
  stack,      // written again for each tile
};

// What planning needs to know of a Multiply. Cycles are for one block of one panel.
struct TileCosts {
  Index a_block_bytes;
  int rows_at_once;
  double decode_cycles;
  double row_cycles;
};

struct Shape {
  Index rows;
  Index panels;  // of one group
  Index blocks;
  Index groups = 1;  // their sizes are unknown, so the plan supposes them equal and serves any
};

struct Plan {
  Index slab_rows = 0;
  Index band_rows = 0;    // at most
  Index row_step = 1;     // a group of several bands is cut at multiples of this
  Index decode_rows = 0;  // decoding B costs about as much as this many rows
  Index splits = 1;       // if more, the sums meet in the workspace, in a pass of their own
  // A task holds a tile of sums, for as many of a band's panels as fit. It takes a chunk of the
  // band's blocks over all of them, and then the next chunk along K.
  Index tile_sum_rows = stack_sum_rows;
  Index chunk_a_blocks = 0;
  Sharing staging = {};
  Sharing multiplying = {};
  Sharing adding = {};
  std::size_t partial_sums_offset = 0;  // in the workspace, after A
  std::size_t workspace_bytes = 0;
  double cycles = 0;  // a rough figure, for comparing plans
};

Plan make_plan(const Shape& shape, const TileCosts& costs, Staging staging, int threads);

}  // namespace MXKernels::detail::x86
