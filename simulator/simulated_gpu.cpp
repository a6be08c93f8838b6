#include "simulated_gpu.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "backends/hip/tables.hpp"
#include "backends/portable/backend.hpp"
#include "core/choice.hpp"
#include "core/footprint.hpp"
#include "core/pass.hpp"
#include "listings_folder.hpp"
#include "machine/machine.hpp"

namespace MXKernels::simulator {
namespace {

using namespace detail;

// What Context::stream points to.
struct Stream {
  CodeObject& code;
  Machine machine;
  std::vector<LaunchCounts> counts;
};

std::string kernel_name(const hip::Launch& launch) {
  const std::string variant = '<' + std::to_string(launch.variant) + '>';
  switch (launch.function) {
    case hip::Function::tile_gemm:
      return "tile_gemm" + variant;
    case hip::Function::large_gemm:
      return "large_gemm" + variant;
    case hip::Function::general_gemm:
      return "general_gemm" + variant;
    case hip::Function::sum_partials:
      return "sum_partials";
    case hip::Function::sum_double_partials:
      return "sum_double_partials";
    case hip::Function::convert:
      break;
  }
  return "convert" + variant;
}

void run_plan(std::span<const hip::Launch> launches, const Context& context) {
  auto& [code, machine, counts] = *static_cast<Stream*>(context.stream);
  for (const hip::Launch& launch : launches) {
    counts.push_back(machine.run(code.kernel(kernel_name(launch)), launch.workgroups,
                                 launch.threads, launch.argument_bytes()));
  }
}

std::array<Footprint, 2> outputs_of(const QuantizeProblem& problem) {
  return {element_footprint(problem.to), scale_footprint(problem.to)};
}
std::array<Footprint, 1> outputs_of(const RebaseProblem& problem) {
  return {footprint(Groups{.offsets = problem.to, .count = problem.from.count, .is_wide = true})};
}
template <class Problem>
std::array<Footprint, 1> outputs_of(const Problem& problem) {
  return {footprint(problem.to)};
}

// Kokkos's GPU code cannot be simulated, so a portable pass runs on the host.
template <class Problem>
void launch_on_host(const Problem& problem, const Context& context) {
  table_of<Problem>(portable::host_backend()).front().launch(problem, {});
  for (const Footprint& bytes : outputs_of(problem)) {
    static_cast<Stream*>(context.stream)->machine.written_by_host(bytes);
  }
}

Platform platform_of(const Gpu& gpu, std::size_t workspace_bytes) {
  static constexpr PassKernel<QuantizeProblem> quantize[] = {{"", {}, nullptr, launch_on_host}};
  static constexpr PassKernel<DequantizeProblem> dequantize[] = {{"", {}, nullptr, launch_on_host}};
  static constexpr PassKernel<CopyProblem> copy[] = {{"", {}, nullptr, launch_on_host}};
  static constexpr PassKernel<EpilogueProblem> epilogue[] = {{"", {}, nullptr, launch_on_host}};
  static constexpr PassKernel<RebaseProblem> rebase[] = {{"", {}, nullptr, launch_on_host}};
  static const Backend portable = [] {
    Backend tables = portable::host_backend();
    tables.quantize = quantize;
    tables.dequantize = dequantize;
    tables.copy = copy;
    tables.epilogue = epilogue;
    tables.rebase = rebase;
    return tables;
  }();
  return {.context = {.device = gpu.device, .scratch = {.bytes = workspace_bytes}},
          .tuned = &hip::Tables<&run_plan>::backend(),
          .portable = &portable,
          .slab_budget = gpu.slab_budget};
}

std::vector<RankedKernel> ranked(const GemmProblem& problem, const Platform& platform) {
  std::vector<RankedKernel> kernels;
  for (const CallPlan& plan : rank_tuned_plans(problem, platform)) {
    kernels.push_back({{plan.name(), plan.estimate.workspace_bytes}, plan.estimate.cost});
  }
  return kernels;
}

template <class Problem>
std::vector<RankedKernel> ranked(const Problem& problem, const Platform& platform) {
  if (problem.to.rows == 0 || problem.to.cols == 0) return {};
  const auto [kernel, cost] = plan_pass(problem, platform);
  if (!cost) return {};
  return {{{kernel->name}, *cost}};
}

template <class Void>
void add_regions(std::vector<Region>& regions, const char* name, const Dense<Void>& matrix) {
  regions.push_back({.name = name,
                     .bytes = footprint(matrix),
                     .role = std::is_const_v<Void> ? Region::Role::input : Region::Role::output});
}

template <class Byte>
void add_regions(std::vector<Region>& regions, const char* name, const Packed<Byte>& matrix) {
  for (const Footprint& bytes : {element_footprint(matrix), scale_footprint(matrix)}) {
    regions.push_back({.name = name,
                       .bytes = bytes,
                       .role = std::is_const_v<Byte> ? Region::Role::input : Region::Role::output});
  }
}

template <class Problem>
std::vector<Region> regions_of(const Problem& problem) {
  std::vector<Region> regions;
  if constexpr (std::is_same_v<Problem, GemmProblem>) {
    problem.a.kind == OperandKind::prequantized ? add_regions(regions, "A", problem.a.packed)
                                                : add_regions(regions, "A", problem.a.dense);
    add_regions(regions, "B", problem.b);
    add_regions(regions, "C", problem.c);
    add_regions(regions, "bias", problem.epilogue.bias);
    regions.push_back({.name = "offsets", .bytes = footprint(problem.groups)});
  } else {
    add_regions(regions, "from", problem.from);
    add_regions(regions, "to", problem.to);
  }
  return regions;
}

bool has_overlapping_groups(const GemmProblem& problem) {
  std::vector<bool> is_taken(problem.groups.count > 0 ? problem.m() : 0);
  for (Index group = 0; group < problem.groups.count; ++group) {
    const Interval rows = problem.groups.rows(group, problem.m());
    for (Index row = rows.begin; row < rows.end; ++row) {
      if (is_taken[row]) return true;
      is_taken[row] = true;
    }
  }
  return false;
}

template <class Problem>
std::vector<LaunchCounts> simulate_as(const Gpu& gpu, const Problem& problem,
                                      const KernelInfo& listed, u32 seed) {
  CodeObject* code = code_for(gpu);
  if (code == nullptr) throw std::invalid_argument(std::string("no code for ") + gpu.name);

  std::vector<std::byte> storage(listed.workspace_bytes + Scratch::alignment, std::byte{0xFF});
  void* workspace = storage.data();
  std::size_t space = storage.size();
  std::align(Scratch::alignment, listed.workspace_bytes, workspace, space);
  std::vector<Region> regions = regions_of(problem);
  const Footprint bytes{.data = workspace,
                        .run_bytes = static_cast<Index>(listed.workspace_bytes),
                        .inner = {},
                        .outer = {}};
  regions.push_back({.name = "workspace", .bytes = bytes, .role = Region::Role::scratch});
  if constexpr (std::is_same_v<Problem, GemmProblem>) {
    if (has_overlapping_groups(problem)) {
      for (Region& region : regions) region.is_unspecified = region.role != Region::Role::input;
    }
  }

  Stream stream{*code, Machine(gpu.device.architecture, std::move(regions), seed), {}};
  Platform platform = platform_of(gpu, listed.workspace_bytes);
  platform.context.scratch.data = static_cast<std::byte*>(workspace);
  platform.context.stream = &stream;
  if constexpr (std::is_same_v<Problem, GemmProblem>) {
    launch(choose_plan("simulate", problem, platform, listed.name), problem, platform);
  } else {
    run_pass(problem, platform);
  }
  return stream.counts;
}

}  // namespace

CodeObject* code_for(const Gpu& gpu) {
  static std::map<std::string, CodeObject> loaded;
  const std::string path = std::string(listings_folder) + "/" + gpu.name + ".listing";
  // A HIP build leaves an empty listing for an architecture that its library lacks.
  if (!std::filesystem::exists(path) || std::filesystem::is_empty(path)) return nullptr;
  return &loaded.try_emplace(path, path).first->second;
}

std::vector<RankedKernel> rank_kernels(const Gpu& gpu, const AnyProblem& problem,
                                       std::size_t workspace_bytes) {
  const Platform platform = platform_of(gpu, workspace_bytes);
  return std::visit([&](const auto& held) { return ranked(held, platform); }, problem);
}

std::vector<LaunchCounts> simulate(const Gpu& gpu, const AnyProblem& problem,
                                   const KernelInfo& kernel, u32 seed) {
  return std::visit([&](const auto& held) { return simulate_as(gpu, held, kernel, seed); },
                    problem);
}

}  // namespace MXKernels::simulator
