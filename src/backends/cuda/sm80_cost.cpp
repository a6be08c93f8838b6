// The constants are cycles, fitted to the times of all tilings of about 100 problems on an H100.
#include "sm80_cost.hpp"

#include <algorithm>
#include <cmath>

namespace MXKernels::detail::cuda::sm80 {
namespace {

constexpr double launch = 2240;
constexpr double start = 1360;  // of a thread block, until its first step has arrived
constexpr double dram_byte = 0.000232;

// What a warp takes of its scheduler.
constexpr double warp_start = 449;
constexpr double warp_step = 68.4;
constexpr double native_patch = 106;
constexpr double general_patch = 243;
constexpr double general_patch_bit = 53.5;  // for each bit of an element beyond 4
constexpr double transposed_patch = 27.4;
constexpr double narrow_panel = 88.2;  // for a patch of a transposed B, over the panel's width
constexpr double single_strip = 14.5;  // times a patch
constexpr double split_strip = 26;     // the same for each part, if there are several
constexpr double f64_strip = 237;

// What one row of one block of A takes of a multiprocessor.
constexpr double copied_block = 0.00246;  // for each part
constexpr double quantized_block = 0.806;
constexpr double split_block = 3.64;
constexpr double f64_block = 3.33;

// What shows while a thread block has its multiprocessor to itself.
constexpr double step_latency = 844;
constexpr double conversion_latency = 655;
constexpr double lone_warp = 1.44;  // times the time of its patches
constexpr double lone_move = 2.52;  // times that of loading A and storing C

// For each accumulator.
constexpr double direct_store = 0.138;
constexpr double general_store = 0.116;
constexpr double slice_store = 0.0766;

constexpr double staging_launch = 2890;
constexpr double staged_byte = 0.00101;
constexpr double reduction_launch = 4550;
constexpr double reduced_sum = 0.00127;

double real(Index value) { return static_cast<double>(value); }

// Two things that go on at once overlap, but not fully.
double overlapped(double first, double second) {
  return std::sqrt(first * first + second * second);
}

double patch_cycles(const Job& job, const Tiling& tiling) {
  const int bits = element_format(job.problem.b.format).bits;
  double cycles = job.is_native ? native_patch : general_patch + general_patch_bit * (bits - 4);
  if (job.problem.is_b_transposed)
    cycles += transposed_patch + (tiling.warp_tiles < 4 ? narrow_panel / tiling.warp_tiles : 0);
  const double strip = job.load == Load::doubles ? f64_strip
                       : job.parts == 1          ? single_strip
                                                 : split_strip * job.parts;
  return cycles + strip * tiling.block_m / mma_rows;
}

double block_of_a_cycles(const Job& job) {
  if (job.load == Load::doubles) return f64_block;
  if (job.load == Load::registers) return split_block + copied_block * job.parts;
  return copied_block * job.parts + (job.quantizes_in_place() ? quantized_block : 0);
}

double store_cycles(const Job& job, const Tiling& tiling) {
  const GemmProblem& problem = job.problem;
  const bool is_direct = tiling.splits == 1 && has_direct_store(tiling) &&
                         suits_direct_store(problem.c, problem.epilogue, problem.groups);
  return tiling.block_m * tiling.block_n() *
         (is_direct ? direct_store : general_store + slice_store * tiling.slices);
}

double dram_bytes(const Job& job) {
  const GemmProblem& problem = job.problem;
  const Index groups = std::min(problem.groups.matrices(), problem.m());
  const Index a_bytes = job.stages_a ? 0 : problem.k() * size_of(problem.a.dense.type);
  return real(groups * problem.n()) * job.blocks * (bytes_per_block(problem.b.format) + 1) +
         real(problem.m()) * real(a_bytes + problem.c.cols * size_of(problem.c.type));
}

// Of the launches before and after the GEMM's.
double pass_cycles(const Job& job, const Tiling& tiling) {
  const double rows = real(job.problem.m());
  return (job.stages_a ? staging_launch + staged_byte * rows * real(job.staged_row_bytes()) : 0) +
         (tiling.splits > 1
              ? reduction_launch + reduced_sum * rows * real(job.problem.n()) * tiling.splits
              : 0);
}

}  // namespace

Index expected_tiles(const GemmProblem& problem, int block_m, int warp_tiles) {
  const Index across = ((problem.n() - 1) >> log2_of(warp_tiles * warp_tile_n)) + 1;
  const Index groups = std::min(problem.groups.matrices(), problem.m());
  const Index rows = groups == 1 ? problem.m() : ceil_div(problem.m(), groups);
  return groups * (((rows - 1) >> log2_of(block_m)) + 1) * across;
}

double min_cycles(const GemmProblem& problem, const Device& device) {
  // The best that any tiling has reached. Products are those of one multiprocessor in a cycle.
  constexpr double shortest = 6000;
  constexpr double products_per_cycle = 950;
  constexpr double weights_per_cycle = 2900;
  const double weights = real(problem.n() * problem.k());
  return shortest + weights * std::max(real(problem.m()) / (products_per_cycle * device.processors),
                                       1 / weights_per_cycle);
}

double gemm_cycles(const Job& job, const Tiling& tiling, const Device& device) {
  // The thread blocks of the busiest multiprocessor, and those that it holds at once.
  const double tiles = real(expected_tiles(job.problem, tiling.block_m, tiling.warp_tiles));
  const double turns = std::ceil(tiles * tiling.splits / device.processors);
  const int room = std::min(max_warps(tiling.block_m) >> log2_of(tiling.warps()),
                            max_shared_bytes(device) / SharedLayout(job, tiling).bytes);
  const double resident = std::min<double>(turns, std::max(room, 1));

  // What one thread block takes of its multiprocessor, and how long it would take there alone.
  const double steps = tiling.steps(job.blocks);
  const double patches = steps * tiling.slice_blocks() * patch_cycles(job, tiling);
  const double rows = std::min<double>(tiling.block_m, real(job.problem.m()));
  const double moves =
      steps * tiling.step_blocks * rows * block_of_a_cycles(job) + store_cycles(job, tiling);
  const double busy = (warp_start + steps * warp_step + patches) * tiling.warps() / 4 + moves;
  const double alone = start + lone_warp * patches + lone_move * moves +
                       steps * (step_latency + (job.converts_a() ? conversion_latency : 0));
  const double rounds = (turns / resident + std::ceil(turns / resident)) / 2;
  return launch + pass_cycles(job, tiling) +
         overlapped(rounds * overlapped(resident * busy, alone), dram_byte * dram_bytes(job));
}

}  // namespace MXKernels::detail::cuda::sm80
