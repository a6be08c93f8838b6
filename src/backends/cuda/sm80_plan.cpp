#include "sm80_plan.hpp"

#include <algorithm>
#include <bit>

#include "sm80_cost.hpp"

namespace MXKernels::detail::cuda::sm80 {
namespace {

constexpr int max_warp_tiles = 8;
constexpr int min_split_blocks = 16;

bool is_readable(const PackedInput& matrix) {
  return matrix.elements.packing != Packing::x86 && matrix.scales.packing != Packing::x86;
}

// NativeReader takes patches in pairs, and copies whole panels.
int min_step_blocks(const Job& job, int slices) {
  if (!job.is_native) return std::max(slices, 2);
  return std::max(2 * slices, job.problem.is_b_transposed ? 2 : 4);
}

// Gives a tiling the longest step with which a multiprocessor holds so many thread blocks.
std::optional<Tiling> with_step(const Job& job, Tiling tiling, int resident, const Device& device) {
  const int shortest = min_step_blocks(job, tiling.slices);
  for (tiling.step_blocks = max_slice_blocks * tiling.slices; tiling.step_blocks >= shortest;
       tiling.step_blocks /= 2) {
    if (tiling.step_blocks > shortest && tiling.step_blocks * tiling.splits >= 2 * job.blocks)
      continue;
    if (resident * SharedLayout(job, tiling).bytes > max_shared_bytes(device)) continue;
    // No split may be left without a step.
    const int split_blocks = tiling.steps(job.blocks) * tiling.step_blocks;
    tiling.splits = (job.blocks + split_blocks - 1) / split_blocks;
    return tiling;
  }
  return {};
}

// Tries the tilings with this tile of C, of which there are so many.
void improve(std::optional<Plan>& best, const Job& job, Tiling shape, Index tiles,
             const Device& device) {
  const int min_slices = std::max(min_warps / shape.warp_tiles, 1);
  // Tries the two largest numbers of slices that have room and work, and says whether any has.
  const auto consider = [&](int resident) {
    const int most = std::min(max_warps(shape.block_m) / (resident * shape.warp_tiles),
                              job.blocks / (2 * shape.splits));
    int tried = 0;
    for (shape.slices = static_cast<int>(std::bit_floor<unsigned>(std::max(most, min_slices)));
         shape.slices >= min_slices && tried < 2; shape.slices /= 2) {
      const std::optional<Tiling> tiling = with_step(job, shape, resident, device);
      if (!tiling) continue;
      ++tried;
      // With nothing in its workspace, the staged method is the fused one.
      if (job.method == Method::staged && !job.stages_a && tiling->splits == 1) continue;
      const double cost = gemm_cycles(job, *tiling, device);
      if ((!best || cost < best->estimate.cost) && fits(job, *tiling, device))
        best = {.tiling = *tiling, .estimate = {.cost = cost}};
    }
    return tried > 0;
  };
  const int room = max_warps(shape.block_m) / std::max(shape.warp_tiles, min_warps);
  auto resident = static_cast<int>(std::min<Index>(ceil_div(tiles, device.processors), room));
  while (resident > 0 && !consider(resident)) --resident;

  if (job.method != Method::staged) return;
  for (resident = 1; resident <= std::min(room, 3); ++resident) {
    shape.splits = static_cast<int>(std::min<Index>(resident * Index{device.processors} / tiles,
                                                    job.blocks / min_split_blocks));
    if (shape.splits > 1) consider(resident);
  }
}

}  // namespace

bool is_supported(Method method, const GemmProblem& problem) {
  // Positions along each dimension are 32-bit, and so are offsets inside a tile or a patch.
  const PackedInput& b = problem.b;
  if (std::max({problem.m(), b.rows, b.cols}) >= Index{1} << 29 ||
      std::max(b.elements.pitch, b.scales.pitch) >= Index{1} << 22 || !is_readable(b)) {
    return false;
  }
  const Operand& a = problem.a;
  if (a.kind == OperandKind::prequantized) return method == Method::staged && is_readable(a.packed);
  const bool has_doubles = a.dense.type == ScalarType::f64;
  if ((method == Method::f64) != (has_doubles && a.kind == OperandKind::weight_only)) return false;
  if (a.kind == OperandKind::weight_only) return true;
  if (method == Method::fused) return load_of(a.dense) == Load::rows && a.hadamard == 0;
  // Doubles would have to round to nearest before a rotation, and the staging makes them odd.
  return !has_doubles || a.hadamard == 0;
}

bool fits(const Job& job, const Tiling& tiling, const Device& device) {
  const Batch batch = first_batch(job, tiling.block_m);
  const bool has_room_for_splits =
      tiling.splits == 1 ||
      (job.method == Method::staged &&
       (tiling.splits - 1) * tiling.steps(job.blocks) * tiling.step_blocks < job.blocks &&
       workspace_bytes(job, tiling, batch) <= default_workspace_bytes &&
       batch.max_tiles(mma_rows) <= max_m_tiles);
  return has_room_for_splits && is_compiled(job.method, job.is_native, tiling.block_m) &&
         tiling.warps() >= min_warps && tiling.warps() <= max_warps(tiling.block_m) &&
         tiling.step_blocks >= min_step_blocks(job, tiling.slices) &&
         tiling.step_blocks <= max_slice_blocks * tiling.slices &&
         SharedLayout(job, tiling).bytes <= max_shared_bytes(device) &&
         batch.max_tiles(tiling.block_m) <= max_m_tiles;
}

std::optional<Plan> plan_gemm(Method method, const GemmProblem& problem, const Device& device) {
  if (!is_supported(method, problem)) return {};
  const Job job(method, problem);
  const bool may_split = method == Method::staged && job.blocks >= 2 * min_split_blocks;
  if (method == Method::staged && !job.stages_a && !may_split) return {};

  // Every call plans, so this tries only the few tallest tiles that the rows would fill by half.
  const Index rows = ceil_div(problem.m(), problem.groups.matrices());
  std::optional<Plan> best;
  int tried = 0;
  for (auto i = std::ssize(block_m_choices) - 1; i >= 0 && (tried < 3 || !best); --i) {
    const int block_m = block_m_choices.at(i);
    const bool is_too_tall = block_m > std::max<Index>(2 * rows - 1, job.is_native ? 8 : 16);
    if (is_too_tall || !is_compiled(method, job.is_native, block_m)) continue;
    // A very long K keeps to the tiles that fit the default workspace, if any does.
    if (block_m > 16 && block_m * job.staged_row_bytes() > Index{default_workspace_bytes}) continue;
    ++tried;
    for (int warp_tiles = 1; warp_tiles <= max_warp_tiles; warp_tiles *= 2) {
      const Index tiles = expected_tiles(problem, block_m, warp_tiles);
      improve(best, job, {.block_m = block_m, .warp_tiles = warp_tiles}, tiles, device);
      // A wider tile would leave multiprocessors idle, or its own warps.
      if ((tiles <= device.processors && !may_split) || warp_tiles * warp_tile_n >= problem.n())
        break;
    }
  }
  if (!best) return {};
  best->estimate = {.cost = std::max(best->estimate.cost, min_cycles(problem, device)),
                    .workspace_bytes =
                        workspace_bytes(job, best->tiling, first_batch(job, best->tiling.block_m))};
  return best;
}

}  // namespace MXKernels::detail::cuda::sm80
