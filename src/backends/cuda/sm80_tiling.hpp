// How the mma.sync kernels cut up a product, in the terms that the planner and the kernels share.
//
// A thread block computes block_m x block_n of C, and a warp 32 of those columns. K advances in
// steps of several MX blocks, which the thread block's split-K slices share. For each block, a warp
// multiplies one patch of B, 32 rows by one block, whether or not B is transposed.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "MXKernels/records/kernel_info.hpp"
#include "MXKernels/records/problem.hpp"
#include "access.hpp"
#include "backends/device.hpp"
#include "batch.hpp"

namespace MXKernels::detail::cuda::sm80 {

inline constexpr int warp_tile_n = 32;
inline constexpr int mma_rows = 8;  // of A, in one instruction
inline constexpr int run_size = 8;  // the columns of a row that one thread stores
inline constexpr int min_warps = 4;
inline constexpr int max_slice_blocks = 4;  // in one step

// For one thread block. The lower limit is that of sm_86, sm_89 and sm_120.
constexpr int max_shared_bytes(const Device& device) {
  return (device.architecture == Architecture::hopper ? 227 : 99) * 1024;
}

enum class Method : std::uint8_t {
  fused,   // each thread block converts its part of A to bfloat16
  staged,  // the workspace holds A as bfloat16, or the sums of a K that is split, or both
  f64,     // A stays doubles
};

// Whether B takes NativeReader, or else GeneralReader. A word of scales covers two rows, which must
// not lie on both sides of a group's end.
inline bool has_native_reader(Method method, const GemmProblem& problem) {
  const PackedInput& b = problem.b;
  const bool has_whole_pairs = problem.is_b_transposed
                                   ? problem.k() % 2 == 0
                                   : problem.groups.matrices() == 1 || problem.n() % 2 == 0;
  return method != Method::f64 && is_native(b) && has_whole_pairs && has_aligned_blocks(b) &&
         has_whole_scale_words(b);
}

// How A gets from global to shared memory.
enum class Load : std::uint8_t {
  rows,       // copied, as aligned vectors of bfloat16 along K
  columns,    // the same along M
  registers,  // read with any type and strides, and split into parts
  doubles,    // copied one by one
};

inline Load load_of(const DenseInput& a) {
  // The copies have 32-bit offsets inside a tile.
  if (a.type != ScalarType::bf16 || larger(a.row_stride, a.col_stride) >= 1 << 24)
    return Load::registers;
  if (is_whole_bf16_vectors(a)) return Load::rows;
  return has_column_vectors(a) ? Load::columns : Load::registers;
}

// A weight-only value is the sum of so many bfloat16s, its parts. Each part but the leading one is
// stored 2^part_shift times larger than the one above it, so that a tiny float keeps all its bits.
inline constexpr int part_shift = 8;
inline constexpr float part_gain = 1 << part_shift;

constexpr int parts_of(const Operand& a) {
  if (a.kind != OperandKind::weight_only) return 1;
  return a.dense.type == ScalarType::f32 ? 3 : a.dense.type == ScalarType::f16 ? 2 : 1;
}

// A problem, and what a method makes of it whatever the tiling.
struct Job {
  Job(Method chosen, const GemmProblem& given)
      : problem(given),
        method(chosen),
        stages_a(method == Method::staged && (problem.a.kind != OperandKind::weight_only ||
                                              load_of(problem.a.dense) == Load::registers)),
        load(method == Method::f64 ? Load::doubles
             : stages_a            ? Load::rows
                                   : load_of(problem.a.dense)),
        is_native(has_native_reader(method, problem)),
        parts(parts_of(problem.a)),
        blocks(static_cast<int>(blocks_in(problem.k()))) {}

  bool quantizes_in_place() const { return !stages_a && problem.a.kind == OperandKind::quantized; }
  bool converts_a() const { return quantizes_in_place() || load == Load::registers; }

  // A staged A is [row][block][part][element].
  Index staged_row_bytes() const { return stages_a ? Index{blocks} * parts * 2 * block_size : 0; }

  const GemmProblem& problem;
  Method method;
  bool stages_a;
  Load load;
  bool is_native;
  int parts;
  int blocks;  // along K
};

inline constexpr std::array block_m_choices{8, 16, 32, 64, 128};

constexpr bool is_compiled(Method method, bool has_native_reader, int block_m) {
  const bool suits_doubles = block_m == 8 || block_m == 32;
  return has_native_reader || suits_doubles == (method == Method::f64);
}

// The warps for whose accumulators a multiprocessor has registers.
MXKERNELS_INLINE constexpr int max_warps(int block_m) {
  return block_m > 64 ? 8 : block_m == 64 ? 12 : 16;
}

inline int log2_of(int power) { return std::countr_zero(static_cast<unsigned>(power)); }

// The first four are powers of two.
struct Tiling {
  int block_m = 8;
  int warp_tiles = min_warps;  // along N, each with a warp in every slice
  int slices = 1;
  int step_blocks = 4;
  int splits = 1;  // the thread blocks that share a tile's K

  MXKERNELS_INLINE constexpr int block_n() const { return warp_tiles * warp_tile_n; }
  MXKERNELS_INLINE constexpr int warps() const { return warp_tiles * slices; }
  MXKERNELS_INLINE constexpr int threads() const { return 32 * warps(); }
  int slice_blocks() const { return step_blocks >> log2_of(slices); }

  // Those of one thread block. The last split may have fewer.
  int steps(int blocks) const { return (((blocks - 1) >> log2_of(step_blocks)) + splits) / splits; }
};

// Whether the epilogue is short, and all runs are whole.
inline bool is_simple_store(const DenseOutput& c, const Epilogue& epilogue) {
  return epilogue.beta == 0 && c.cols % run_size == 0 && c.col_stride < 1 << 28 &&
         (epilogue.activation == Activation::none || epilogue.activation == Activation::relu);
}

// store_directly needs both of these. A group may begin inside a vector of a column.
inline bool suits_direct_store(const DenseOutput& c, const Epilogue& epilogue,
                               const Groups& groups) {
  const bool has_row_vectors = c.col_stride == 1 && c.row_stride % 8 == 0 && is_aligned(c.data, 16);
  return c.type == ScalarType::bf16 && is_simple_store(c, epilogue) &&
         (has_row_vectors || (groups.count == 0 && has_column_vectors(c)));
}

inline constexpr int min_direct_block_m = 32;

constexpr bool has_direct_store(const Tiling& tiling) {
  return tiling.slices == 1 && tiling.block_m >= min_direct_block_m;
}

// One block of one part of a tile of A. The padding of doubles keeps reads from bank conflicts.
MXKERNELS_INLINE constexpr int bf16_block_bytes(int block_m) { return block_m * 2 * block_size; }
MXKERNELS_INLINE constexpr int f64_block_bytes(int block_m) {
  return block_m * (block_size + 2) * 8;
}

// A patch's codes and scales. NativeReader copies those of a neighbouring block with the scales.
inline constexpr int native_patch_bytes = warp_tile_n * (block_bytes + 2);
constexpr int patch_bytes(Format format) { return warp_tile_n * (bytes_per_block(format) + 1); }

// Shared memory holds two stages of A's tile and two of B's patches, unless one will do. After the
// main loop it holds the bias, and `store_rows` rows of every slice's accumulators at a time.
struct SharedLayout {
  SharedLayout(const Job& job, const Tiling& tiling) {
    const bool has_doubles = job.load == Load::doubles;
    const int stages = smaller(tiling.steps(job.blocks), 2);
    const int a_bytes = tiling.step_blocks * job.parts *
                        (has_doubles ? f64_block_bytes : bf16_block_bytes)(tiling.block_m);
    a_stage_bytes = job.load == Load::registers ? 0 : a_bytes;
    b_offset = a_bytes + (stages - 1) * a_stage_bytes;
    b_stage_bytes = tiling.step_blocks * tiling.warp_tiles *
                    (job.is_native ? native_patch_bytes : patch_bytes(job.problem.b.format));
    bytes = b_offset + stages * b_stage_bytes;

    store_row_bytes = tiling.block_n() * (has_doubles ? 8 : 4) + 16;
    const auto store_bytes = [&] { return (1 + tiling.slices * store_rows) * store_row_bytes; };
    store_rows = tiling.block_m;
    while (store_rows > mma_rows && store_bytes() > larger(bytes, 40 * 1024)) store_rows /= 2;
    bytes = larger(bytes, store_bytes());
  }

  int a_stage_bytes;  // from one stage to the next
  int b_offset;
  int b_stage_bytes;
  int store_row_bytes;
  int store_rows;
  int bytes;
};

// The first of about equal batches, whose staged A keeps to the default workspace if a tile does.
inline Batch first_batch(const Job& job, int block_m) {
  Index room = max_m_tiles / 2;  // groups need the other half
  if (job.stages_a)
    room = smaller(room, Index{default_workspace_bytes} / (block_m * job.staged_row_bytes()));
  Index rows = job.problem.m();
  if (rows > room * block_m) {
    const Index tiles = ceil_div(rows, block_m);
    rows = smaller(rows, ceil_div(tiles, ceil_div(tiles, larger<Index>(room, 1))) * block_m);
  }
  return {.groups = job.problem.groups,
          .count = static_cast<int>(rows),
          .alignment = job.load == Load::columns ? 8 : 1};
}

// The workspace holds a batch's staged A, and then its sums as [split][row][column].
inline Index sum_row_floats(const Job& job) { return round_up(job.problem.n(), run_size); }

inline std::size_t workspace_bytes(const Job& job, const Tiling& tiling, const Batch& batch) {
  const Index sums = tiling.splits > 1 ? tiling.splits * sum_row_floats(job) : 0;
  return batch.count * (job.staged_row_bytes() + sums * sizeof(float));
}

}  // namespace MXKernels::detail::cuda::sm80
