// Which rows of A meet which rows of B. A plain product is one group of all the rows.
//
// The groups' rows are counted end to end, and a slab is a range of that count. So rows in no group
// cost nothing, and groups that bad offsets make overlap still get a place each in the workspace.
#pragma once

#include "patch.hpp"
#include "simd/kernels.hpp"

namespace MXKernels::detail::x86 {

// Consecutive rows of one group.
struct Band {
  Interval rows;    // of A and C
  Interval b_rows;  // the group's weights, which may begin and end inside a panel
  Index place = 0;  // how many rows of the slab come before it

  // A band's pieces are `height` rows each, but for the last.
  constexpr Band piece(Index index, Index height) const {
    const Index skipped = index * height;
    return {.rows = overlap(rows, Interval{.begin = skipped, .end = skipped + height} + rows.begin),
            .b_rows = b_rows,
            .place = place + skipped};
  }

  // `counted` counts from the first panel that holds any of the weights.
  constexpr Interval panels(Interval counted) const {
    return overlap(counted + b_rows.begin / panel_width,
                   {.begin = 0, .end = ceil_div(b_rows.end, panel_width)});
  }
};

// The most panels that one group's weights touch.
constexpr Index panels_per_group(const GemmProblem& problem) {
  const bool begins_inside = problem.groups.count > 1 && problem.n() % panel_width != 0;
  return ceil_div(problem.n(), panel_width) + (begins_inside ? 1 : 0);
}

// Calls visit(a group's rows in the slab) for each group that has any.
template <class Visit>
void for_each_group(const GemmProblem& problem, Interval slab, const Visit& visit) {
  const Index n = problem.n();
  const Index groups = problem.groups.matrices();
  Index counted = 0;
  for (Index group = 0; group < groups && counted < slab.end; ++group) {
    const Interval rows = problem.groups.rows(group, problem.m());
    const Interval inside = overlap(slab, {.begin = counted, .end = counted + rows.size()});
    if (inside.size() > 0) {
      visit(Band{.rows = inside + (rows.begin - counted),
                 .b_rows = {.begin = group * n, .end = (group + 1) * n},
                 .place = inside.begin - slab.begin});
    }
    counted += rows.size();
  }
}

}  // namespace MXKernels::detail::x86
