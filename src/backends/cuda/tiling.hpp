// How a product is cut up, in the terms that the planner and the kernels share.
//
// Rows of A are "tokens", and rows of B "rows". K advances in steps of four blocks. A warpgroup
// multiplies a slab of 64 rows by a tile of tokens. A team is the warpgroups that share those
// tokens and a range of steps. K is divided among the teams of a thread block, and among the
// thread blocks of a cluster.
#pragma once

#include <array>
#include <cstdint>

#include "MXKernels/format/block.hpp"

namespace MXKernels::detail::cuda {

inline constexpr int step_blocks = 4;
inline constexpr int step_size = step_blocks * block_size;
inline constexpr int slab_rows = 64;
inline constexpr int strip_tokens = 8;  // a tile is made of strips
inline constexpr int warpgroup_threads = 128;
inline constexpr int most_splits = 8;  // the largest portable cluster
inline constexpr int most_shared_bytes = 227 * 1024;
inline constexpr int most_paired_shared_bytes = 113 * 1024;
inline constexpr int most_token_tiles = 65535;  // a grid's third dimension

enum class Method : std::uint8_t {
  fused,   // each thread block quantises its part of A
  staged,  // a launch before the GEMM puts A in the workspace
  int8,    // the same, and the int8 tensor cores multiply where they are exact
};

// The numbers of tokens that a tile can have.
inline constexpr std::array tile_widths{8, 16, 32, 64, 96, 128, 144, 160, 192, 256};
inline constexpr int widest_fused_tile = 64;

constexpr bool is_compiled(Method method, int tokens) {
  if (method == Method::fused) return tokens <= widest_fused_tile;
  return method == Method::staged || (tokens >= 64 && tokens % 32 == 0);
}

// One thread block stages a whole row, with a thread for each block. No int32 sum can overflow.
inline constexpr int most_int8_steps = 1024 / step_blocks;

// As many as have registers for their sums.
MXKERNELS_INLINE constexpr int most_warpgroups(int tokens) {
  return tokens > 192 ? 2 : tokens > 144 ? 3 : 4;
}

// One step of a tile of tokens, as bf16.
MXKERNELS_INLINE constexpr int tile_bytes(int tokens) { return tokens * step_size * 2; }
MXKERNELS_INLINE constexpr int int8_tile_bytes(int tokens) { return tokens * step_size; }
inline constexpr int strip_bytes = tile_bytes(strip_tokens);
inline constexpr int line_bytes = 128;  // a strip is made of lines, each of one token

// Each warp keeps this many steps of its 16 rows in flight: two blocks and two words of scales for
// each lane.
MXKERNELS_INLINE constexpr int weight_slots(int tokens) { return tokens > 64 ? 3 : 4; }
inline constexpr int weight_slot_bytes = 32 * 2 * (block_bytes + 4);

// Each stage of a ring of tiles has a barrier and a counter.
inline constexpr int stage_barrier_bytes = 16;

// A warp's sums for one strip: four in each lane.
inline constexpr int quad_bytes = 32 * 16;

// How the tiles of C reach a multiprocessor.
enum class Residency : std::uint8_t {
  single,      // one thread block at a time, with one tile
  paired,      // two or more, each covering the others' start and end
  persistent,  // one that stays, and loads its next tile while it stores the last
};

struct Tiling {
  Method method = Method::staged;
  int tokens = 8;
  int slabs = 1;   // warpgroups in a team
  int teams = 1;   // in a thread block
  int splits = 1;  // thread blocks in a cluster
  int stages = 1;  // steps of the tile that a team holds; as int8, it holds twice as many
  Residency residency = Residency::single;

  MXKERNELS_INLINE constexpr int rows() const { return slabs * slab_rows; }
  MXKERNELS_INLINE constexpr int warpgroups() const { return slabs * teams; }
  MXKERNELS_INLINE constexpr int parts() const { return teams * splits; }

  // The most that a thread block, and a team, takes of K.
  constexpr Index block_steps(Index k) const { return ceil_div(ceil_div(k, step_size), splits); }
  constexpr Index team_steps(Index k) const { return ceil_div(block_steps(k), teams); }

  // Shared memory holds the tiles, the weights, and the inboxes in which sums meet. If the inboxes
  // find no room of their own, they replace the rest. Barriers come last.
  constexpr int weights_offset() const { return teams * stages * tile_bytes(tokens); }
  constexpr int operand_bytes() const {
    return weights_offset() + 4 * warpgroups() * weight_slots(tokens) * weight_slot_bytes;
  }
  constexpr int inbox_bytes() const {
    return round_up(4 * slabs * tokens / strip_tokens, parts()) * quad_bytes;
  }
  // Each warp's inbox has a barrier. The int8 kernel has a second ring in the memory of the first,
  // and its tokens' units.
  MXKERNELS_INLINE constexpr int inbox_barrier_bytes() const { return 4 * warpgroups() * 8; }
  MXKERNELS_INLINE constexpr int ring_barrier_bytes() const {
    return teams * stages * stage_barrier_bytes;
  }
  constexpr int barrier_bytes() const {
    if (method == Method::fused) return inbox_barrier_bytes();
    const int for_int8 = method == Method::int8 ? 2 * ring_barrier_bytes() + tokens * 4 : 0;
    return inbox_barrier_bytes() + ring_barrier_bytes() + for_int8;
  }
  constexpr int least_shared_bytes() const {
    return larger(operand_bytes(), teams * inbox_bytes()) + barrier_bytes();
  }
  constexpr bool fits() const {
    return least_shared_bytes() <=
           (residency == Residency::paired ? most_paired_shared_bytes : most_shared_bytes);
  }
};

}  // namespace MXKernels::detail::cuda
