// The Hopper planner and launchers as C functions, for the scripts beside this file. They make the
// launches that gemm makes, in a process that PyTorch's peers can share.
#include <algorithm>
#include <exception>
#include <iostream>
#include <optional>

#include "MXKernels/format/native_hopper.hpp"
#include "backends/cuda/sm90_cost.hpp"
#include "backends/cuda/sm90_launch.hpp"
#include "backends/cuda/sm90_plan.hpp"

namespace MXKernels::detail::cuda {

// calls.py repeats this struct and Tiling. A, C and the bias are contiguous bfloat16.
struct Call {  // NOLINT(misc-use-internal-linkage): the exported functions take it
  const void* a;
  const std::uint8_t* elements;
  const std::uint8_t* scales;
  void* c;
  const void* bias;
  const void* offsets;
  std::byte* workspace;
  void* stream;
  Index m;
  Index n;
  Index k;
  Index groups;
  int processors;
  int hadamard;
  OperandKind kind;
  Format format;
  Activation activation;
  bool is_fast;
  bool is_native;
};

namespace {

template <class Byte>
Packed<Byte> packed(Byte* elements, Byte* scales, Index rows, Index cols, bool is_native) {
  const Packing packing = is_native ? Packing::hopper : Packing::row_major;
  const Index blocks = round_up(blocks_in(cols), is_native ? HopperLayout::tile_blocks : 1);
  return {.elements = {.data = elements, .pitch = blocks * block_bytes, .packing = packing},
          .scales = {.data = scales, .pitch = blocks, .packing = packing},
          .rows = rows,
          .cols = cols};
}

GemmProblem problem_of(const Call& call) {
  const Groups groups{.offsets = call.offsets, .count = call.groups, .is_wide = true};
  const Index b_rows = call.n * groups.matrices();
  const Epilogue epilogue{.bias = {.data = call.bias, .rows = 1, .cols = b_rows},
                          .activation = call.activation};
  const Index cols = epilogue.is_gated() ? call.n / 2 : call.n;
  return {.a = {.kind = call.kind,
                .quantized_to = call.format,
                .rule = call.format == Format::mxfp4 ? ScaleRule::even : ScaleRule::ratio_ceil,
                .hadamard = call.hadamard,
                .dense = {.data = call.a, .rows = call.m, .cols = call.k, .row_stride = call.k}},
          .b = packed(call.elements, call.scales, b_rows, call.k, call.is_native),
          .c = {.data = call.c, .rows = call.m, .cols = cols, .row_stride = cols},
          .epilogue = epilogue,
          .groups = groups};
}

Device device_of(const Call& call) {
  return {.architecture = Architecture::hopper, .processors = call.processors};
}

template <class Function>
void for_each_method(const Call& call, const Function& function) {
  function(Method::fused);
  function(Method::staged);
  if (call.is_fast) function(Method::fp8);
}

template <class Function>
bool succeeds(const Function& function) {
  try {
    function();
    return true;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return false;
  }
}

}  // namespace

extern "C" {

bool hopper_quantize(const void* values, Index rows, Index cols, bool is_native,
                     std::uint8_t* elements, std::uint8_t* scales, void* stream) {
  return succeeds([&] {
    launch_quantize({.from = {.data = values, .rows = rows, .cols = cols, .row_stride = cols},
                     .to = packed(elements, scales, rows, cols, is_native)},
                    {.device = {}, .scratch = {}, .stream = stream});
  });
}

bool hopper_plan(const Call& call, Tiling& tiling) {
  std::optional<Plan> best;
  for_each_method(call, [&](Method method) {
    const std::optional<Plan> plan = plan_gemm(method, problem_of(call), device_of(call));
    if (plan && (!best || plan->estimate.cost < best->estimate.cost)) best = plan;
  });
  if (best) tiling = best->tiling;
  return best.has_value();
}

// Returns how many it wrote.
int hopper_candidates(const Call& call, Tiling* tilings, int room) {
  int count = 0;
  for_each_method(call, [&](Method method) {
    for (const Tiling& tiling : candidate_tilings(method, problem_of(call), device_of(call))) {
      if (count < room) tilings[count++] = tiling;
    }
  });
  return count;
}

void hopper_cycles(const Call& call, const Tiling* tilings, int count,
                   const CostConstants& constants, double* cycles) {
  const GemmProblem problem = problem_of(call);
  std::transform(tilings, tilings + count, cycles, [&](const Tiling& tiling) {
    const Job job(tiling.method, problem);
    return CostModel(job, tiling.block_m, call.processors, constants).cycles(tiling);
  });
}

// The calls take the copies of B in turn, each so many blocks after the one before.
bool hopper_launch(const Call& call, const Tiling& tiling, int calls, int copies, Index blocks) {
  return succeeds([&] {
    const Context context{.device = device_of(call),
                          .scratch = {.data = call.workspace, .bytes = default_workspace_bytes},
                          .stream = call.stream};
    for (int i = 0; i < calls; ++i) {
      GemmProblem problem = problem_of(call);
      problem.b.elements.data += i % copies * blocks * block_bytes;
      problem.b.scales.data += i % copies * blocks;
      launch_gemm(problem, tiling, context);
    }
  });
}
}

}  // namespace MXKernels::detail::cuda
