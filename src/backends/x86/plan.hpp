// How a product is cut up and shared among threads: a pure function of its shape.
//
// The rows of A are taken a slab at a time, and a slab is cut into groups. A cell is one group, one
// split of K and one panel of B. Threads take runs of cells in which panels change fastest, so that
// the group stays in cache while B streams by.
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
  Index panels;
  Index blocks;
};

struct Plan {
  Index slab_rows = 0;
  Index group_rows = 0;
  Index splits = 1;        // if more, the sums meet in the workspace, in a pass of their own
  Index tile_panels = 0;   // the panels whose sums a task holds at once
  Index chunk_blocks = 0;  // how far along K it goes before it turns to the next of those
  Sharing staging = {};
  Sharing multiplying = {};
  Sharing adding = {};
  std::size_t partial_sums_offset = 0;  // in the workspace, after A
  std::size_t workspace_bytes = 0;
  double cycles = 0;  // a rough figure, for comparing plans
};

Plan make_plan(const Shape& shape, const TileCosts& costs, Staging staging, int threads);

}  // namespace MXKernels::detail::x86
