#include "sm90_plan.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "MXKernels/format/native_hopper.hpp"
#include "access.hpp"
#include "sm90_batch.hpp"
#include "sm90_cost.hpp"

namespace MXKernels::detail::cuda {
namespace {

bool is_supported(Method method, const GemmProblem& problem) {
  // Positions along each dimension are 32-bit.
  if (std::max({problem.m(), problem.b.rows, problem.k()}) >= Index{1} << 30) return false;
  if (!is_native(problem.b) && !is_standard(problem.b)) return false;
  // A warp reads one native tile, so a group must start at one.
  if (problem.groups.matrices() > 1 && is_native(problem.b) &&
      problem.n() % HopperLayout::tile_rows != 0) {
    return false;
  }
  if (method == Method::fp8 &&
      (!is_lopsided(problem) || problem.k() > Index{max_fp8_steps} * step_size)) {
    return false;
  }
  if (problem.a.kind == OperandKind::prequantized) {
    const PackedInput& a = problem.a.packed;
    return method != Method::fused && (is_native(a) || is_standard(a));
  }
  const DenseInput& a = problem.a.dense;
  // Doubles would have to round to nearest before a rotation, and the staging makes them odd.
  if (a.type == ScalarType::f64 && problem.a.hadamard != 0) return false;
  // Offsets inside a tile of A are 32-bit too.
  if (method == Method::fused) {
    return is_whole_bf16_vectors(a) && (a.rows == 1 || a.row_stride < Index{1} << 24);
  }
  return problem.a.kind == OperandKind::quantized || a.type == ScalarType::bf16;
}

// The number of block_m_choices that are of use. A group may well have twice its share of the
// rows, and start late in a strip. A very long K keeps to those that fit the default workspace, if
// any does.
int useful_choices(const Job& job) {
  const Index rows = job.groups > 1 ? 2 * Index{job.m} / job.groups + strip_rows : job.m;
  int useful = 0;
  for (int i = 0; i < std::ssize(block_m_choices); ++i) {
    const int block_m = block_m_choices.at(i);
    if (!is_compiled(job.method, block_m)) continue;
    if (useful > 0 && min_workspace_bytes(job, block_m) > default_workspace_bytes) break;
    useful = i + 1;
    if (block_m >= rows) break;
  }
  return useful;
}

// Calls `consider(tiling, model)` with tilings that lack their stages. It returns whether any so
// far can run.
template <class Function>
void for_each_candidate(const Job& job, const Device& device, const Function& consider) {
  constexpr int choices_to_try = 6;  // narrower tiles are tried only if none of these fits
  const int cluster_limit = std::min({max_cluster_size, job.steps(), device.processors});
  bool is_found = false;
  for (int i = useful_choices(job) - 1, tried = 0; i >= 0 && (tried < choices_to_try || !is_found);
       --i) {
    const int block_m = block_m_choices.at(i);
    if (!is_compiled(job.method, block_m)) continue;
    ++tried;
    const CostModel model(job, block_m, device.processors);
    const int warpgroups = max_warpgroups(block_m);
    for (int warpgroup_tiles = warpgroups; warpgroup_tiles >= 1; --warpgroup_tiles) {
      const auto offer = [&](Tiling tiling) {
        tiling.method = job.method;
        tiling.block_m = block_m;
        tiling.warpgroup_tiles = warpgroup_tiles;
        is_found = consider(tiling, model);
      };
      const double tiles = model.tiles(warpgroup_tiles);
      for (int cluster_size = 1; cluster_size <= cluster_limit; ++cluster_size) {
        // Once the device is full, a larger cluster can only help the fused kernel to fit.
        if (is_found && cluster_size > 2 && tiles * cluster_size > device.processors) break;
        for (int cta_slices = 1; cta_slices * warpgroup_tiles <= warpgroups; ++cta_slices)
          offer({.cta_slices = cta_slices, .cluster_size = cluster_size});
      }
      if (tiles <= device.processors) continue;
      // Its fixed shares of the tiles come out uneven if the groups' tiles differ in width.
      if (job.groups == 0 || width_step(block_m) == block_m)
        offer({.residency = Residency::persistent});
      // A pair needs the registers of four warpgroups.
      if (warpgroup_tiles == 2 && warpgroups == 4 && job.groups > 0)
        offer({.residency = Residency::paired});
    }
  }
}

std::optional<Plan> search(const Job& job, const Device& device) {
  std::optional<Plan> best;
  for_each_candidate(job, device, [&](const Tiling& candidate, const CostModel& model) {
    const double cost = model.cycles(candidate);
    if (best && best->estimate.cost <= cost) return true;
    if (const auto tiling = with_stages(candidate, job))
      best = Plan{.tiling = *tiling, .estimate = {.cost = cost}};
    return best.has_value();
  });
  if (best) best->estimate.workspace_bytes = workspace_bytes(job, best->tiling.block_m);
  return best;
}

// A search takes longer than a launch, and programs repeat their shapes. So each thread keeps the
// results of its latest searches, in a set-associative table.
class RecentPlans {
 public:
  const std::optional<Plan>& plan(const Job& job, const Device& device) {
    std::uint64_t hash = static_cast<int>(job.method);
    for (const int extent : {job.m, job.n, job.k}) hash = (hash + extent) * 0x9E3779B97F4A7C15;
    auto& set = sets_.at(hash >> (64 - set_bits));
    for (const Entry& entry : set) {
      if (entry.job == job && entry.processors == device.processors) return entry.plan;
    }
    std::shift_right(set.begin(), set.end(), 1);
    set.front() = {.job = job, .processors = device.processors, .plan = search(job, device)};
    return set.front().plan;
  }

 private:
  struct Entry {
    Job job;
    int processors = 0;
    std::optional<Plan> plan;
  };
  static constexpr int set_bits = 4;

  std::array<std::array<Entry, 8>, 1 << set_bits> sets_;
};

}  // namespace

std::optional<Tiling> with_stages(Tiling tiling, const Job& job) {
  const bool is_fused = tiling.method == Method::fused;
  if (first_batch(job, tiling.block_m).max_tiles(tiling.block_m) > max_m_tiles) return {};
  const Index steps = tiling.slice_steps(job.k);
  // The next tile's loads are under way during the store, which so cannot use shared memory.
  if (tiling.residency == Residency::persistent &&
      (is_fused || tiling.slices() > 1 || steps < 2 ||
       !(job.has_unrolled_epilogue || has_registers_for_epilogue(tiling.block_m)))) {
    return {};
  }
  // The fused kernel holds all its steps. The staged one refills a stage while it reads the next.
  const Index min_stages = is_fused ? steps : std::min<Index>(steps, 2);
  const int bf16_stages = tiling.block_m < 64 ? 8 : tiling.block_m <= 144 ? 4 : 3;
  const Index wanted = is_fused ? steps : tiling.method == Method::fp8 ? 6 : bf16_stages;
  constexpr Index max_stages = max_shared_bytes / tile_bytes(block_m_choices.front());
  for (Index stages = std::min({steps, wanted, max_stages}); stages >= min_stages; --stages) {
    tiling.stages = static_cast<int>(stages);
    if (tiling.fits()) return tiling;
  }
  return {};
}

std::vector<Tiling> candidate_tilings(Method method, const GemmProblem& problem,
                                      const Device& device) {
  std::vector<Tiling> tilings;
  if (!is_supported(method, problem)) return tilings;
  const Job job(method, problem);
  for_each_candidate(job, device, [&](const Tiling& candidate, const CostModel& /*model*/) {
    if (const auto tiling = with_stages(candidate, job)) tilings.push_back(*tiling);
    return !tilings.empty();
  });
  return tilings;
}

std::optional<Plan> plan_gemm(Method method, const GemmProblem& problem, const Device& device) {
  if (!is_supported(method, problem)) return {};
  thread_local RecentPlans recent;
  return recent.plan(Job(method, problem), device);
}

}  // namespace MXKernels::detail::cuda
