// Planning makes every choice and prices it. Launching then only fills the kernels' arguments.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "backends/backend.hpp"
#include "cost.hpp"
#include "general_shapes.hpp"
#include "large_shapes.hpp"
#include "launch.hpp"
#include "tile_shapes.hpp"

namespace MXKernels::detail::hip {

// One of the named ways to run a GEMM.
struct GemmRecipe {
  Function function = Function::tile_gemm;
  int variant = 0;  // a row of that function's table
  bool split_k = false;

  constexpr bool is_large() const { return function == Function::large_gemm; }
  constexpr bool is_general() const { return function == Function::general_gemm; }

  // For a recipe that is not general, and for one that is.
  constexpr const TileVariant& kernel() const {
    return is_large() ? large_variants.at(variant) : tile_variants.at(variant);
  }
  constexpr const GeneralVariant& general_kernel() const { return general_variants.at(variant); }

  constexpr Tiling tiling() const {
    if (is_general()) return {.rows = general_kernel().rows, .cols = general_cols};
    Tiling tiling = kernel().tiling();
    if (is_large()) tiling.row_alignment = large_row_alignment;
    return tiling;
  }
  constexpr int threads() const {
    return is_general() ? general_threads : kernel().shape.threads();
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

// The partial sums of split K are in rows of whole vectors.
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
