// The product on a GPU, apart from its launch: the kernels, the choice of one, and a team's work.
#pragma once

#include "thin_gemm.hpp"
#include "tiled_gemm.hpp"

namespace MXKernels::detail::portable {

enum class TeamKernel : std::uint8_t { thin, small, large };

// Calls `function` with the Tag of the kernel. Each is as large as 48 KiB of scratch allow.
template <class Real, bool QuantizesA, class Function>
auto with_team_kernel(TeamKernel kernel, const Function& function) {
  constexpr int run = 512 / sizeof(Real);
  switch (kernel) {
    case TeamKernel::thin:
      return function(Tag<ThinGemm<Real, QuantizesA>>{});
    case TeamKernel::small:
      return function(Tag<TiledGemm<Real, QuantizesA, /*Size=*/32, /*Depth=*/run, /*Quads=*/1>>{});
    case TeamKernel::large:
      return function(Tag<TiledGemm<Real, QuantizesA, run, 32, run / 64>>{});
  }
  __builtin_unreachable();
}

template <class Real, class Function>
auto with_team_kernel(TeamKernel kernel, const Operand& a, const Function& function) {
  if constexpr (std::is_same_v<Real, float>) {
    if (a.kind == OperandKind::quantized) return with_team_kernel<Real, true>(kernel, function);
  }
  return with_team_kernel<Real, false>(kernel, function);
}

// The one that leaves the busiest processor the fewest instructions, if the groups are alike.
template <class Real>
TeamKernel choose_team_kernel(const GemmProblem& problem, int processors) {
  constexpr Index load_latency = 800;  // which only a second team on the processor hides
  const Index groups = larger<Index>(smaller(problem.groups.matrices(), problem.m()), 1);
  const auto cost = [&](TeamKernel kernel) {
    return with_team_kernel<Real>(kernel, problem.a, [&]<class Kernel>(Tag<Kernel>) {
      const Index tiles = groups * ceil_div(problem.m(), groups * Kernel::rows) *
                          ceil_div(problem.n(), Kernel::cols);
      const Index turns = ceil_div(tiles, processors);
      const Index step = larger(turns * Kernel::step_cost, Kernel::step_cost + load_latency);
      return ceil_div(problem.k(), Kernel::depth) * step + turns * Kernel::store_cost;
    });
  };
  const TeamKernel tiled =
      cost(TeamKernel::large) < cost(TeamKernel::small) ? TeamKernel::large : TeamKernel::small;
  const bool is_thin = !problem.is_b_transposed && cost(TeamKernel::thin) < cost(tiled);
  return is_thin ? TeamKernel::thin : tiled;
}

// A launch's argument.
template <class Kernel>
class TeamGemm {
 public:
  using Scratch = typename Kernel::Scratch;
  static_assert(sizeof(Scratch) < 48 << 10);
  static constexpr int min_resident_teams = Kernel::min_resident_teams;

  explicit TeamGemm(const GemmProblem& problem) : operands_(problem), tiling_(problem) {}

  MXKERNELS_INLINE int teams() const {
    return static_cast<int>(smaller(tiling_.count(), max_teams));
  }

  template <class Team>
  MXKERNELS_INLINE void run(const Team& team, int team_index, Scratch& scratch) const {
    team.together([&](int thread)
                      MXKERNELS_INLINE_LAMBDA { scratch.tables.fill(thread, operands_.problem); });
    for (Index index = team_index; index < tiling_.count(); index += teams()) {
      tiling_.for_each_tile(index, [&](const Tile& tile) MXKERNELS_INLINE_LAMBDA {
        Kernel::multiply(team, scratch, operands_, tile);
      });
    }
  }

 private:
  TeamOperands operands_;
  Tiling<Kernel::rows, Kernel::cols> tiling_;
};

}  // namespace MXKernels::detail::portable
