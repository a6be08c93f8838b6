// The product through Kokkos's own dispatch, for devices other than CUDA's and HIP's.
#pragma once

#include <Kokkos_Core.hpp>

#include "serial_gemm.hpp"
#include "team_gemm.hpp"

namespace MXKernels::detail::portable {

// OpenACC's teams have no barrier.
template <class Exec>
inline constexpr bool has_team_barrier = true;
#ifdef KOKKOS_ENABLE_OPENACC
template <>
inline constexpr bool has_team_barrier<Kokkos::Experimental::OpenACC> = false;
#endif

template <class Exec, class Kernel>
struct KokkosTeamGemm {
  using Policy = Kokkos::TeamPolicy<Exec>;
  using Scratch = typename Kernel::Scratch;
  static constexpr int scratch_bytes = sizeof(Scratch) + alignof(Scratch);

  struct Team {
    template <class T>
    using Private = InRegisters<T>;

    const typename Policy::member_type& member;

    template <class Step>
    KOKKOS_FORCEINLINE_FUNCTION void together(const Step& step) const {
      step(member.team_rank());
      member.team_barrier();
    }
  };

  TeamGemm<Kernel> gemm;

  KOKKOS_INLINE_FUNCTION void operator()(const typename Policy::member_type& member) const {
    void* scratch = member.team_shmem().get_shmem_aligned(sizeof(Scratch), alignof(Scratch));
    gemm.run(Team{member}, member.league_rank(), *static_cast<Scratch*>(scratch));
  }
};

// Does nothing, and returns false, if the space's teams are too small for the kernel.
template <class Kernel, class Exec>
bool multiply_in_teams([[maybe_unused]] const Exec& exec,
                       [[maybe_unused]] const GemmProblem& problem) {
  if constexpr (has_team_barrier<Exec>) {
    using Functor = KokkosTeamGemm<Exec, Kernel>;
    const Functor functor{TeamGemm<Kernel>(problem)};
    const auto policy = [&](int threads) {
      typename Functor::Policy teams(exec, functor.gemm.teams(), threads);
      return teams.set_scratch_size(0, Kokkos::PerTeam(Functor::scratch_bytes));
    };
    if (policy(1).scratch_size_max(0) >= Functor::scratch_bytes &&
        policy(1).team_size_max(functor, Kokkos::ParallelForTag{}) >= team_size) {
      Kokkos::parallel_for("MXKernels::gemm", policy(team_size), functor);
      return true;
    }
  }
  return false;
}

// Far slower, but its threads share nothing.
template <class Real, class Exec>
void multiply_in_threads(const Exec& exec, const GemmProblem& problem) {
  const SerialGemm<Real, 4, block_size> gemm(problem);
  const Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>> tiles(exec, 0, gemm.count());
  Kokkos::parallel_for("MXKernels::gemm", tiles, gemm);
}

}  // namespace MXKernels::detail::portable
