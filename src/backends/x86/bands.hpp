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
  Interval rows;  // of A and C
  Index group = 0;
  Interval lanes;   // the group's columns among all the panels', so perhaps from and to inside one
  Index place = 0;  // how many rows of the slab come before it

  // A band's pieces are `height` rows each, but for the last.
  constexpr Band piece(Index index, Index height) const {
    const Index skipped = index * height;
    return {.rows = overlap(rows, Interval{.begin = skipped, .end = skipped + height} + rows.begin),
            .group = group,
            .lanes = lanes,
            .place = place + skipped};
  }

  // `counted` counts from the first panel that holds any of the weights.
  constexpr Interval panels(Interval counted) const {
    return overlap(counted + lanes.begin / panel_width,
                   {.begin = 0, .end = ceil_div(lanes.end, panel_width)});
  }
};

// A panel is 32 rows of B, in which the groups follow each other. With transposed(B) it is one
// block of B's columns, which all groups share.
constexpr Index first_lane(const GemmProblem& problem, Index group) {
  return problem.is_b_transposed ? 0 : group * problem.n();
}

// The most panels that one group's weights touch.
constexpr Index panels_per_group(const GemmProblem& problem) {
  const bool begins_inside = problem.groups.count > 1 && first_lane(problem, 1) % panel_width != 0;
  return ceil_div(problem.n(), panel_width) + (begins_inside ? 1 : 0);
}

// A slab knows where it begins among the groups, so that it walks only its own.
struct SlabRows {
  Interval counted;
  Index first_group = 0;
  Index rows_before = 0;  // in the groups before that one
};

// Calls visit(a group's rows in the slab) for each group that has any.
template <class Visit>
void for_each_group(const GemmProblem& problem, const SlabRows& slab, const Visit& visit) {
  const Index groups = problem.groups.matrices();
  Index counted = slab.rows_before;
  for (Index group = slab.first_group; group < groups && counted < slab.counted.end; ++group) {
    const Interval rows = problem.groups.rows(group, problem.m());
    const Interval inside = overlap(slab.counted, {.begin = counted, .end = counted + rows.size()});
    if (inside.size() > 0) {
      visit(Band{.rows = inside + (rows.begin - counted),
                 .group = group,
                 .lanes = Interval{.begin = 0, .end = problem.n()} + first_lane(problem, group),
                 .place = inside.begin - slab.counted.begin});
    }
    counted += rows.size();
  }
}

// Calls visit(a slab) for each `height` rows of the groups, and for what is left.
template <class Visit>
void for_each_slab(const GemmProblem& problem, Index height, const Visit& visit) {
  SlabRows slab;
  Index counted = 0;
  for (Index group = 0; group < problem.groups.matrices(); ++group) {
    const Index before = counted;
    counted += problem.groups.rows(group, problem.m()).size();
    while (counted - slab.counted.begin >= height) {
      slab.counted.end = slab.counted.begin + height;
      visit(slab);
      slab = {.counted = {.begin = slab.counted.end}, .first_group = group, .rows_before = before};
    }
  }
  slab.counted.end = counted;
  if (slab.counted.size() > 0) visit(slab);
}

}  // namespace MXKernels::detail::x86
