// Turns a GEMM into launches. plan_large.cpp has the large kernel's steps, plan_gemm.cpp the rest.
#pragma once

#include <algorithm>
#include <optional>

#include "MXKernels/format/block.hpp"
#include "cost.hpp"
#include "plan.hpp"

namespace MXKernels::detail::hip {

// The steps return false where the recipe does not fit the problem.
class GemmPlanner {
 public:
  GemmPlanner(const GemmProblem& problem, const Device& device, Plan& plan)
      : problem_(problem), device_(device), plan_(plan), blocks_(blocks_in(problem.k())) {}

  bool add_tiles(int variant, bool split_k);
  bool add_large(int variant);

 private:
  Plane<std::uint8_t> reserve_aiter_scales(Index rows);
  bool make_scale_words(PackedInput& matrix);
  std::optional<GemmArguments> gemm_arguments() const;
  std::optional<SumArguments> split(const Tiling& tiling, GemmArguments& arguments);
  bool fits_grid(const Tiling& tiling) const;
  std::array<std::uint32_t, 3> grid(const Tiling& tiling, int slices) const;
  GemmWork work(const Tiling& tiling, const GemmArguments& arguments) const;

  Index col_tiles(const Tiling& tiling) const { return ceil_div(problem_.n(), tiling.shape.cols); }

  // The most groups that can have rows.
  Index busy_groups() const { return std::min(problem_.groups.count, problem_.m()); }

  // Whether one tile holds all the rows, or those of an average group. A load of row-major elements
  // takes half of each cache line, so a second load reads that line again.
  bool is_b_read_once(const Tiling& tiling) const {
    return problem_.b.elements.packing == Packing::aiter &&
           problem_.m() <= std::max<Index>(busy_groups(), 1) * tiling.shape.rows;
  }

  // A group's tiles may start before it, and each holds at least one of its rows.
  Index max_row_tiles(const Tiling& tiling) const {
    const Index rows = problem_.m() + busy_groups() * (tiling.row_alignment - 1);
    const Index ragged = std::max<Index>(busy_groups(), 1);
    return std::min(ragged + (rows - ragged) / tiling.shape.rows, problem_.m());
  }

  // If the rows fall into groups at random, each group wastes half a tile.
  Index likely_row_tiles(const Tiling& tiling) const {
    const Index wasted = busy_groups() * (tiling.shape.rows + tiling.row_alignment - 2) / 2;
    return std::clamp(ceil_div(problem_.m() + wasted, tiling.shape.rows), busy_groups(),
                      max_row_tiles(tiling));
  }

  GemmProblem problem_;
  const Device& device_;
  Plan& plan_;
  Index blocks_;
};

}  // namespace MXKernels::detail::hip
