// Planning makes every choice and prices it. Launching then only fills the kernels' arguments.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "backends/backend.hpp"
#include "cost.hpp"
#include "large_shapes.hpp"
#include "launch.hpp"
#include "tile_shapes.hpp"

namespace MXKernels::detail::hip {

// One of the named ways to run a GEMM.
struct GemmRecipe {
  bool is_large = false;
  int variant = 0;  // a row of large_variants or of tile_variants
  bool split_k = false;

  constexpr const TileVariant& kernel() const {
    return is_large ? large_variants.at(variant) : tile_variants.at(variant);
  }
};

struct GemmPlan {
  Estimate estimate;
  GemmRecipe recipe;
  bool is_b_read_once = false;
  Grid workgroups = {};  // the third extent counts the split-K slices
  int slice_blocks = 0;
  Grid sum_workgroups = {};  // with split K, whose partial sums start the workspace
  // Where in the workspace an operand's scales are shuffled to, if they are.
  std::optional<std::size_t> a_scales_offset;
  std::optional<std::size_t> b_scales_offset;
};

// Returns nothing if the recipe does not fit the problem. Each launch adds to `demands`, if given.
std::optional<GemmPlan> plan_gemm(const GemmRecipe& recipe, const GemmProblem& problem,
                                  const Device& device, std::vector<Demand>* demands = nullptr);
Launches gemm_launches(const GemmPlan& plan, const GemmProblem& problem, std::byte* workspace);

// The partial sums of split K are floats, in rows of whole vectors.
constexpr Index partial_sum_cols(Index n) { return round_up(n, 4); }

// The repacking that turns only a matrix's scales into aiter's layout.
RepackProblem scale_shuffle(const PackedInput& matrix, std::uint8_t* to);

// A conversion is one launch, and has no cost if the kernels cannot run it.
enum class Planes : std::uint8_t { both, scales };
std::optional<Cost> cost_of(const QuantizeProblem& problem, const Device& device);
std::optional<Cost> cost_of(const DequantizeProblem& problem, const Device& device);
std::optional<Cost> cost_of(const RepackProblem& problem, const Device& device,
                            Planes planes = Planes::both);
Launch launch_of(const QuantizeProblem& problem);
Launch launch_of(const DequantizeProblem& problem);
Launch launch_of(const RepackProblem& problem, Planes planes = Planes::both);

}  // namespace MXKernels::detail::hip
