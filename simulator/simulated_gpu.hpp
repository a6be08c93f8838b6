// The AMD backend with the simulator in the place of the HIP runtime: the same tables, the same
// plans and the same machine code.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "MXKernels/records/kernel_info.hpp"
#include "core/any_problem.hpp"
#include "machine/code_object.hpp"
#include "machine/counts.hpp"

namespace MXKernels::simulator {

struct Gpu {
  const char* name;
  detail::Device device;
  std::size_t slab_budget = detail::default_workspace_bytes;
};

// MI355X, MI300X and one half of an MI250X.
inline constexpr Gpu gfx950{"gfx950", {.architecture = Architecture::gfx950, .processors = 256}};
inline constexpr Gpu gfx942{"gfx942", {.architecture = Architecture::gfx942, .processors = 304}};
inline constexpr Gpu gfx90a{"gfx90a", {.architecture = Architecture::gfx90a, .processors = 110}};
inline constexpr Gpu all_gpus[] = {gfx950, gfx942, gfx90a};

inline void PrintTo(const Gpu& gpu, std::ostream* out) { *out << gpu.name; }

// Null if this build has no code for the GPU.
CodeObject* code_for(const Gpu& gpu);

struct RankedKernel {
  KernelInfo kernel;
  double cost = 0;
};

// What can run the problem with a workspace of this size, the chosen kernel first.
std::vector<RankedKernel> rank_kernels(
    const Gpu& gpu, const detail::AnyProblem& problem,
    std::size_t workspace_bytes = detail::default_workspace_bytes);

// Runs a listed kernel, and counts each of its launches. The regions are named "A", "B", "C",
// "bias", "offsets" and "workspace", or "from" and "to". Throws a Fault if the kernel breaks a
// rule.
std::vector<LaunchCounts> simulate(const Gpu& gpu, const detail::AnyProblem& problem,
                                   const KernelInfo& kernel, u32 seed);

}  // namespace MXKernels::simulator
