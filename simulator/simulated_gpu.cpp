#include "simulated_gpu.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "backends/hip/tables.hpp"
#include "core/choice.hpp"
#include "core/footprint.hpp"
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
    case hip::Function::sum_partials:
      return "sum_partials";
    case hip::Function::quantize_rows:
      return "quantize_rows" + variant;
    case hip::Function::quantize_strided:
      return "quantize_strided" + variant;
    case hip::Function::repack:
      break;
  }
  return "repack";
}

void run_plan(const hip::Plan& plan, const Context& context) {
  auto& [code, machine, counts] = *static_cast<Stream*>(context.stream);
  for (const hip::Launch& launch : plan.launches()) {
    counts.push_back(machine.run(code.kernel(kernel_name(launch)), launch.workgroups,
                                 launch.threads, launch.argument_bytes()));
  }
}

// A tuned kernel never sees an empty problem.
template <class Problem>
KernelTable<Problem> table_for(const Problem& problem) {
  const Backend& backend = hip::Tables<&run_plan>::backend();
  if constexpr (std::is_same_v<Problem, GemmProblem>) {
    return problem.m() * problem.n() * problem.k() == 0 ? KernelTable<Problem>{} : backend.gemm;
  } else {
    const std::tuple tables{backend.quantize, backend.dequantize, backend.repack};
    return problem.to.rows * problem.to.cols == 0 ? KernelTable<Problem>{}
                                                  : std::get<KernelTable<Problem>>(tables);
  }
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
  const KernelTable<Problem> table = table_for(problem);
  const auto kernel = std::ranges::find(table, listed.name, &Kernel<Problem>::name);
  CodeObject* code = code_for(gpu);
  if (kernel == table.end() || code == nullptr) {
    throw std::invalid_argument("no kernel " + listed.name + " for " + gpu.name);
  }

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
  kernel->launch(problem, {.device = gpu.device,
                           .scratch = {.data = static_cast<std::byte*>(workspace),
                                       .bytes = listed.workspace_bytes},
                           .stream = &stream});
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
  std::vector<RankedKernel> listed;
  const auto list = [&](const auto& held) {
    for (const auto& [kernel, estimate] :
         detail::rank_kernels(table_for(held), held, gpu.device, workspace_bytes)) {
      listed.push_back(
          {.kernel = {.name = kernel->name, .workspace_bytes = estimate.workspace_bytes},
           .cost = estimate.cost});
    }
  };
  std::visit(list, problem);
  return listed;
}

std::vector<LaunchCounts> simulate(const Gpu& gpu, const AnyProblem& problem,
                                   const KernelInfo& kernel, u32 seed) {
  return std::visit([&](const auto& held) { return simulate_as(gpu, held, kernel, seed); },
                    problem);
}

}  // namespace MXKernels::simulator
