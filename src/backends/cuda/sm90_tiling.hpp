// How a product is cut up, in the terms that the planner and the kernels share.
//
// A thread block (CTA) computes block_m x block_n of C, and K advances in steps of four MX blocks.
// A warpgroup multiplies one warpgroup tile, 64 rows of B, by the block_m rows of A. K is cut into
// split-K slices: first among the thread blocks of a cluster, and then among the warpgroups of
// each.
#pragma once

#include <array>
#include <cstdint>

#include "MXKernels/format/block.hpp"
#include "batch.hpp"

namespace MXKernels::detail::cuda {

inline constexpr int step_blocks = 4;
inline constexpr int step_size = step_blocks * block_size;
inline constexpr int warpgroup_tile_n = 64;
inline constexpr int strip_rows = 8;  // a tile of A is made of strips
inline constexpr int warpgroup_threads = 128;
inline constexpr int max_cluster_size = 8;  // the largest portable cluster
inline constexpr int max_shared_bytes = 227 * 1024;
inline constexpr int max_paired_shared_bytes = 113 * 1024;

enum class Method : std::uint8_t {
  fused,   // each thread block quantises its part of A
  staged,  // a launch before the GEMM puts A in the workspace
  fp8,     // the same in 8 bits, for the FP8 tensor cores
};

inline constexpr std::array block_m_choices{8, 16, 32, 64, 96, 128, 144, 160, 192, 256};
inline constexpr int max_fused_block_m = 64;

constexpr bool is_compiled(Method method, int block_m) {
  if (method == Method::fused) return block_m <= max_fused_block_m;
  return method == Method::staged || (block_m >= 64 && block_m % 32 == 0);
}

// A tile that is short of rows, as the last of a group is, takes the narrowest instructions that
// cover them. Their widths are multiples of this.
MXKERNELS_INLINE constexpr int width_step(int block_m) { return block_m % 64 == 0 ? 64 : block_m; }

// One thread block stages a whole row, with a thread for each block.
inline constexpr int max_fp8_steps = 1024 / step_blocks;

// A thread block has as many warpgroups as it has registers for their accumulators.
MXKERNELS_INLINE constexpr int max_warpgroups(int block_m) {
  return block_m > 192 ? 2 : block_m > 144 ? 3 : 4;
}

// Whether any epilogue finds its registers while all the accumulators are still in theirs.
MXKERNELS_INLINE constexpr bool has_registers_for_epilogue(int block_m) {
  return max_warpgroups(block_m) == 2;
}

// One step of a tile of A, as bf16 and as FP8.
MXKERNELS_INLINE constexpr int tile_bytes(int block_m) { return block_m * step_size * 2; }
MXKERNELS_INLINE constexpr int fp8_tile_bytes(int block_m) { return block_m * step_size; }
MXKERNELS_INLINE constexpr int tile_bytes(Method method, int block_m) {
  return method == Method::fp8 ? fp8_tile_bytes(block_m) : tile_bytes(block_m);
}
inline constexpr int strip_bytes = tile_bytes(strip_rows);
inline constexpr int line_bytes = 128;  // a strip is made of lines, one for each row

// Each warp keeps this many steps of its 16 rows in flight: two blocks and two words of scales for
// each lane. Short steps need more to cover DRAM's latency.
MXKERNELS_INLINE constexpr int weight_slots(Method method, int block_m) {
  return block_m > (method == Method::fp8 ? 160 : 64) ? 3 : 4;
}
inline constexpr int weight_slot_bytes = 32 * 2 * (block_bytes + 4);

// Each stage of a ring of tiles has a barrier and a counter.
inline constexpr int stage_barrier_bytes = 16;

// A fragment is a warp's accumulators for one strip: four in each lane.
inline constexpr int fragment_bytes = 32 * 16;

// How the tiles of C reach a multiprocessor.
enum class Residency : std::uint8_t {
  single,      // one thread block at a time, with one tile
  paired,      // two or more, each covering the others' start and end
  persistent,  // one that stays, and loads its next tile while it stores the last
};

struct Tiling {
  Method method = Method::staged;
  int block_m = 8;
  int warpgroup_tiles = 1;  // along N, each with a warpgroup in every slice
  int cta_slices = 1;       // split-K slices in a thread block
  int cluster_size = 1;     // thread blocks, which also split K
  int stages = 1;           // steps of A that a slice holds
  Residency residency = Residency::single;

  MXKERNELS_INLINE constexpr int block_n() const { return warpgroup_tiles * warpgroup_tile_n; }
  MXKERNELS_INLINE constexpr int warpgroups() const { return warpgroup_tiles * cta_slices; }
  MXKERNELS_INLINE constexpr int slices() const { return cta_slices * cluster_size; }

  // The most steps that a thread block, and a slice, takes.
  constexpr Index cta_steps(Index k) const {
    return ceil_div(ceil_div(k, step_size), cluster_size);
  }
  constexpr Index slice_steps(Index k) const { return ceil_div(cta_steps(k), cta_slices); }

  // Shared memory holds the tiles of A, the weights, and each slice's reduction buffer. If those
  // buffers find no room of their own, they replace the rest. Barriers come last.
  constexpr int weights_offset() const { return cta_slices * stages * tile_bytes(method, block_m); }
  constexpr int operand_bytes() const {
    return weights_offset() + 4 * warpgroups() * weight_slots(method, block_m) * weight_slot_bytes;
  }
  constexpr int reduction_bytes() const {
    if (slices() == 2)
      return 4 * warpgroup_tiles * ceil_div(block_m, 2 * strip_rows) * fragment_bytes;
    return round_up(4 * warpgroup_tiles * block_m / strip_rows, slices()) * fragment_bytes;
  }
  // Each warp has a barrier for the reduction. Those of the rings follow.
  MXKERNELS_INLINE constexpr int reduction_barrier_bytes() const { return 4 * warpgroups() * 8; }
  constexpr int barrier_bytes() const {
    const int rings = method == Method::fused ? 0 : cta_slices;
    return reduction_barrier_bytes() + rings * stages * stage_barrier_bytes;
  }
  constexpr int min_shared_bytes() const {
    return larger(operand_bytes(), cta_slices * reduction_bytes()) + barrier_bytes();
  }
  constexpr bool fits() const {
    return min_shared_bytes() <=
           (residency == Residency::paired ? max_paired_shared_bytes : max_shared_bytes);
  }
};

}  // namespace MXKernels::detail::cuda
