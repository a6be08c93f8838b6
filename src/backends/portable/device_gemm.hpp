// On a GPU, a team takes a 32 x 64 tile of C. For each block of K it expands both operands into its
// scratch, a row to a thread, and then each thread adds to strips of one row of the tile's
// accumulators.
#pragma once

#include <Kokkos_Core.hpp>

#include "operand_values.hpp"
#include "tile.hpp"

namespace MXKernels::detail::portable {

inline constexpr int tile_rows = 32;
inline constexpr int tile_cols = 64;
using TeamTile = Tile<tile_rows, tile_cols>;

// Teams loop over the tiles, since a league's size is an int and some backends allow less.
inline constexpr Index max_teams = 1 << 15;

template <class Real>
struct Tiles {
  Real a[block_size][tile_rows];
  Real b[block_size][tile_cols];
  Real accumulators[tile_rows][tile_cols];
};

template <class Exec, class Real>
struct TiledGemm {
  using Policy = Kokkos::TeamPolicy<Exec>;
  using Team = typename Policy::member_type;

  using ReadA = BlockReader<Real, tile_rows>;
  using ReadB = BlockReader<Real, tile_cols>;

  // Narrow enough to occupy a GPU's threads.
  static constexpr int strip = 4;
  static constexpr int strips_per_row = tile_cols / strip;

  GemmProblem problem;

  KOKKOS_INLINE_FUNCTION static void add_to_strip(Tiles<Real>& tiles, int i, int first,
                                                  bool starts_accumulators) {
    Real accumulators[strip];
    for (int j = 0; j < strip; ++j)
      accumulators[j] = starts_accumulators ? 0 : tiles.accumulators[i][first + j];
    for (int k = 0; k < block_size; ++k) {
      for (int j = 0; j < strip; ++j) accumulators[j] += tiles.a[k][i] * tiles.b[k][first + j];
    }
    for (int j = 0; j < strip; ++j) tiles.accumulators[i][first + j] = accumulators[j];
  }

  KOKKOS_INLINE_FUNCTION void multiply_tile(const Team& team, Tiles<Real>& tiles,
                                            const TeamTile& tile) const {
    const int rows = tile.rows;
    const int cols = tile.cols;
    // An empty sum is one block of zeros. So the first barrier also follows the last tile's store.
    const bool has_terms = problem.k() > 0;
    for (Index block = 0; block < larger<Index>(blocks_in(problem.k()), 1); ++block) {
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, tile_cols + rows), [&](int i) {
        if (i < tile_cols && problem.is_b_transposed) {
          const Index term = block * block_size + i % block_size;
          const int first = i / block_size * block_size;
          Real* const to = &tiles.b[i % block_size][first];
          if (term < problem.k() && first < cols) {
            BlockReader<Real, 1>::read(problem.b, tile.row_of_b(problem, term),
                                       (tile.first_col + first) / block_size, to);
          } else {
            BlockReader<Real, 1>::zeros(to);
          }
        } else if (i < cols && has_terms) {
          ReadB::read(problem.b, tile.row_of_b(problem, i), block, &tiles.b[0][0] + i);
        } else if (i < tile_cols) {
          ReadB::zeros(&tiles.b[0][0] + i);
        } else if (const int row = i - tile_cols; has_terms) {
          ReadA::read(problem.a, tile.first_row + row, block, &tiles.a[0][0] + row);
        } else {
          ReadA::zeros(&tiles.a[0][0] + row);
        }
      });
      team.team_barrier();
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, rows * strips_per_row), [&](int i) {
        add_to_strip(tiles, i / strips_per_row, i % strips_per_row * strip, block == 0);
      });
      team.team_barrier();
    }
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, rows * cols), [&](int i) {
      tile.store(problem, i / cols, i % cols, tiles.accumulators[i / cols]);
    });
  }

  KOKKOS_INLINE_FUNCTION void operator()(const Team& team) const {
    auto& tiles = *static_cast<Tiles<Real>*>(team.team_shmem().get_shmem(sizeof(Tiles<Real>)));
    for (Index i = team.league_rank(); i < TeamTile::count(problem); i += team.league_size()) {
      const TeamTile tile = TeamTile::at(problem, i);
      if (tile.rows > 0) multiply_tile(team, tiles, tile);
    }
  }
};

template <class Real, class Exec>
void multiply_on_device(const Exec& exec, const GemmProblem& problem) {
  const TiledGemm<Exec, Real> gemm{problem};
  const auto teams = static_cast<int>(smaller(TeamTile::count(problem), max_teams));
  if (teams == 0) return;
  Kokkos::TeamPolicy<Exec> policy(exec, teams, 128);
  policy.set_scratch_size(0, Kokkos::PerTeam(sizeof(Tiles<Real>)));
  Kokkos::parallel_for("MXKernels::gemm", policy, gemm);
}

}  // namespace MXKernels::detail::portable
