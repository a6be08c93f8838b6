// Schedules the tiles of a product; plan.hpp has the terms.
#include "gemm.hpp"

#include <algorithm>

namespace MXKernels::detail::x86 {
namespace {

template <class ABlock>
class Slab {
 public:
  Slab(const Plan& plan, Multiply<ABlock> multiply, const GemmProblem& problem,
       const Context& context, Range rows)
      : plan_(plan), multiply_(multiply), problem_(problem), context_(context), rows_(rows) {}

  void run() const {
    if (plan_.workspace_bytes > 0) {
      share_grid(context_, plan_.staging, groups_, blocks_, [&](Index group, Range blocks) {
        const Patch patch{.rows = rows_of(group), .blocks = blocks};
        stage_a(problem_, patch, staged(patch));
      });
    }
    if (plan_.splits == 1) {
      share_grid(context_, plan_.multiplying, groups_, panels_, [&](Index group, Range panels) {
        for_each_piece(panels, plan_.tile_panels, [&](Range tile) { finish_tile(group, tile); });
      });
      return;
    }
    share_grid(context_, plan_.multiplying, groups_ * plan_.splits, panels_,
               [&](Index line, Range panels) {
                 const Index group = line / plan_.splits;
                 const Index split = line % plan_.splits;
                 const Patch patch{.rows = rows_of(group),
                                   .blocks = share_of(blocks_, plan_.splits, split)};
                 sum(patch, panels, partial_sums(group, split, panels));
               });
    share_grid(context_, plan_.adding, groups_, panels_,
               [&](Index group, Range panels) { add_splits(group, panels); });
  }

 private:
  Range rows_of(Index group) const {
    const Index begin = rows_.begin + group * plan_.group_rows;
    return {.begin = begin, .end = std::min(begin + plan_.group_rows, rows_.end)};
  }

  // `patch` has the rows of one group.
  ABlock* staged(const Patch& patch) const {
    return reinterpret_cast<ABlock*>(context_.scratch.data) +
           (patch.rows.begin - rows_.begin) * blocks_ + patch.blocks.begin * patch.rows.size();
  }

  SumRow* partial_sums(Index group, Index split, Range panels) const {
    return reinterpret_cast<SumRow*>(context_.scratch.data + plan_.partial_sums_offset) +
           (group * plan_.splits + split) * panels_ * plan_.group_rows +
           panels.begin * rows_of(group).size();
  }

  void sum(const Patch& patch, Range panels, SumRow* sums) const {
    std::fill_n(sums, patch.rows.size() * panels.size(), SumRow{});
    for_each_piece(patch.blocks, plan_.chunk_blocks, [&](Range blocks) {
      const Patch chunk{.rows = patch.rows, .blocks = blocks};
      if (plan_.workspace_bytes > 0) {
        accumulate(multiply_, staged(chunk), chunk, problem_.b, panels, sums);
      } else {
        alignas(64) ABlock a[stack_a_bytes / sizeof(ABlock)];
        stage_a(problem_, chunk, a);
        accumulate(multiply_, a, chunk, problem_.b, panels, sums);
      }
    });
  }

  void finish_tile(Index group, Range panels) const {
    SumRow sums[stack_sum_rows];
    sum({.rows = rows_of(group), .blocks = {.begin = 0, .end = blocks_}}, panels, sums);
    store_sums(problem_, rows_of(group), panels, sums, ABlock::sum_unit);
  }

  void add_splits(Index group, Range panels) const {
    const Index count = rows_of(group).size() * panels.size();
    SumRow* total = partial_sums(group, 0, panels);
    for (Index split = 1; split < plan_.splits; ++split) {
      const SumRow* part = partial_sums(group, split, panels);
      for (Index i = 0; i < count; ++i) {
        for (int j = 0; j < panel_width; ++j) total[i].values[j] += part[i].values[j];
      }
    }
    store_sums(problem_, rows_of(group), panels, total, ABlock::sum_unit);
  }

  const Plan& plan_;
  Multiply<ABlock> multiply_;
  const GemmProblem& problem_;
  const Context& context_;
  Range rows_;
  Index groups_ = ceil_div(rows_.size(), plan_.group_rows);
  Index panels_ = ceil_div(problem_.n(), panel_width);
  Index blocks_ = blocks_in(problem_.k());
};

}  // namespace

template <class ABlock>
void run_plan(const Plan& plan, Multiply<ABlock> multiply, const GemmProblem& problem,
              const Context& context) {
  for_each_piece({.begin = 0, .end = problem.m()}, plan.slab_rows,
                 [&](Range rows) { Slab<ABlock>(plan, multiply, problem, context, rows).run(); });
}

template void run_plan(const Plan&, Multiply<IntegerBlock>, const GemmProblem&, const Context&);
template void run_plan(const Plan&, Multiply<FloatBlock>, const GemmProblem&, const Context&);

}  // namespace MXKernels::detail::x86
