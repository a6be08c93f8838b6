// Simulates a GEMM on random operands, checks its result and keeps its counts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/hip/demand.hpp"
#include "simulator/simulated_gpu.hpp"

namespace MXKernels::simulator {

// A prequantised A has row-major elements.
struct Call {
  Index m = 0;
  Index n = 0;
  Index k = 0;
  detail::OperandKind a = detail::OperandKind::quantized;
  detail::Packing layout = detail::Packing::aiter;  // of B, and of A's scales
  Activation activation = Activation::none;         // any other comes with a bias
  std::vector<Index> offsets = {};                  // of the groups
  detail::Format a_format = detail::Format::mxfp4;
  detail::Format b_format = detail::Format::mxfp4;
  int hadamard = 0;
  detail::ScalarType type = detail::ScalarType::bf16;  // of a dense A, C and the bias
  bool is_layout_left = false;                         // for A and C
  bool is_b_transposed = false;
};

// The six shapes of the main job.
inline std::vector<Call> headline_calls() {
  return {{4, 2880, 512},  {16, 2112, 7168}, {32, 4096, 512},
          {32, 2880, 512}, {64, 7168, 2048}, {256, 3072, 1536}};
}

// Offsets for rows that each go to a group at random.
std::vector<Index> random_offsets(Index groups, Index m);

// The chosen one first. This touches no operand, so the call may be of any size.
std::vector<RankedKernel> rank(const Gpu& gpu, const Call& call,
                               std::size_t workspace_bytes = detail::default_workspace_bytes);

// What the cost model knows of a listed kernel on a call, which may be of any size.
struct Planned {
  int tile_rows = 0;
  int tile_cols = 0;
  std::vector<detail::hip::Demand> launches;
};

// Returns nothing if the call runs in slabs, or has a pass that is not one of the backend's.
std::optional<Planned> plan(const Gpu& gpu, const Call& call, const std::string& kernel);

struct CallCounts {
  std::vector<LaunchCounts> launches;

  const LaunchCounts& product() const;  // the launch that multiplies
  Index bytes_read(const std::string& region) const;
  Index max_bytes_read_by_a_workgroup() const;
  Index round_trips() const;  // over all launches
  Index bank_conflicts() const;
  Index instructions() const;  // of the longest wave of each launch
};

// The least that a kernel can read.
Index bytes_of_a(const Call& call);
Index bytes_of_b(const Call& call);  // of the groups that have rows

// Throws if the kernel cannot run the call, breaks a rule or gives a wrong C.
CallCounts count(const Gpu& gpu, const Call& call, const std::string& kernel);

// The main loop of the kernel that is chosen for 8192 cubed, found as the difference between two
// lengths of K on one tile.
struct LoopCounts {
  std::string kernel;
  std::array<double, unit_count> per_256;  // instructions of the longest wave, for 256 of K
  Index bank_conflicts = 0;
  Index min_mfmas_over_a_load = 0;

  double operator[](Unit unit) const { return per_256.at(static_cast<int>(unit)); }
};

// The call's extents do not matter.
LoopCounts count_main_loop(const Gpu& gpu, Call call);
inline LoopCounts count_main_loop(const Gpu& gpu, detail::OperandKind a) {
  return count_main_loop(gpu, Call{.a = a});
}

}  // namespace MXKernels::simulator
