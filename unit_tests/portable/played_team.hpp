// portable's kernels for GPUs on the host, where one thread plays each of a team's in turn.
#pragma once

#include <cstring>
#include <memory>

#include "backends/portable/team.hpp"

namespace MXKernels::test {

using namespace detail;

// If a barrier is missing, the result depends on the order of the threads.
struct PlayedTeam {
  template <class T>
  using Private = T[portable::team_size];

  bool is_backwards;

  template <class Step>
  void together(const Step& step) const {
    for (int i = 0; i < portable::team_size; ++i) {
      step(is_backwards ? portable::team_size - 1 - i : i);
    }
  }
};

// Scratch starts as NaN.
template <class Work>
void play(const Work& work, bool is_backwards) {
  const auto scratch = std::make_unique<typename Work::Scratch>();
  for (int team = 0; team < work.teams(); ++team) {
    std::memset(scratch.get(), 0xFF, sizeof(*scratch));
    work.run(PlayedTeam{is_backwards}, team, *scratch);
  }
}

}  // namespace MXKernels::test
