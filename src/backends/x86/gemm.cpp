// Schedules the tiles of a product; plan.hpp has the terms.
#include "gemm.hpp"

#include <algorithm>
#include <limits>

namespace MXKernels::detail::x86 {
namespace {

// Up to three parallel passes, however many groups the slab holds. Panels are counted from each
// group's first.
template <class ABlock>
class Slab {
 public:
  Slab(const Plan& plan, Multiply<ABlock> multiply, const GemmProblem& problem,
       const Context& context, Interval rows)
      : plan_(plan), multiply_(multiply), problem_(problem), context_(context), rows_(rows) {}

  void run() const {
    if (plan_.workspace_bytes > 0) {
      share_bands(plan_.staging, blocks_, 0, [&](const Band& band, Interval blocks) {
        stage_a(problem_, {.rows = band.rows, .blocks = blocks}, staged(band, blocks));
      });
    }
    share_bands(plan_.multiplying, plan_.splits * panels_, plan_.decode_rows,
                [&](const Band& band, Interval cells) { multiply_cells(band, cells); });
    if (plan_.splits > 1) {
      share_bands(plan_.adding, panels_, 0,
                  [&](const Band& band, Interval panels) { add_splits(band, panels); });
    }
  }

 private:
  // Each band is a line of cells, which weigh as much as its rows and `extra_rows` more. Covers the
  // lines with calls of visit(band, a part of its line).
  template <class Visit>
  void share_bands(const Sharing& sharing, Index line_length, Index extra_rows,
                   const Visit& visit) const {
    share_grids(context_, sharing, [&](const auto& take) {
      for_each_group(problem_, rows_, [&](const Band& group) {
        const Index height = even_piece(group.rows.size(), plan_.band_rows, plan_.row_step);
        take(Grid{.lines = ceil_div(group.rows.size(), height),
                  .line_length = line_length,
                  .cell_weight = height + extra_rows},
             [&](Index line, Interval part) { visit(group.piece(line, height), part); });
      });
    });
  }

  ABlock* staged(const Band& band, Interval blocks) const {
    return reinterpret_cast<ABlock*>(context_.scratch.data) + band.place * blocks_ +
           blocks.begin * band.rows.size();
  }

  SumRow* partial_sums(const Band& band, Index split, Interval panels) const {
    return reinterpret_cast<SumRow*>(context_.scratch.data + plan_.partial_sums_offset) +
           band.place * plan_.splits * panels_ +
           (split * panels_ + panels.begin) * band.rows.size();
  }

  void multiply_cells(const Band& band, Interval cells) const {
    if (plan_.splits == 1) {
      for_each_piece(cells, plan_.tile_sum_rows / band.rows.size(),
                     [&](Interval panels) { finish_tile(band, panels); });
      return;
    }
    for_each_line(cells, panels_, [&](Index split, Interval panels) {
      sum(band, share_of(blocks_, plan_.splits, split), panels, partial_sums(band, split, panels));
    });
  }

  void sum(const Band& band, Interval blocks, Interval panels, SumRow* sums) const {
    std::fill_n(sums, band.rows.size() * panels.size(), SumRow{});
    for_each_piece(blocks, plan_.chunk_a_blocks / band.rows.size(), [&](Interval chunk) {
      const Patch patch{.rows = band.rows, .blocks = chunk};
      if (plan_.workspace_bytes > 0) {
        accumulate(multiply_, staged(band, chunk), patch, problem_.b, band.panels(panels), sums);
      } else {
        alignas(64) ABlock a[stack_a_bytes / sizeof(ABlock)];
        stage_a(problem_, patch, a);
        accumulate(multiply_, a, patch, problem_.b, band.panels(panels), sums);
      }
    });
  }

  void finish_tile(const Band& band, Interval panels) const {
    SumRow sums[stack_sum_rows];
    sum(band, {.begin = 0, .end = blocks_}, panels, sums);
    store_sums(problem_, band, band.panels(panels), sums, ABlock::sum_unit);
  }

  void add_splits(const Band& band, Interval panels) const {
    const Index count = band.rows.size() * panels.size();
    SumRow* total = partial_sums(band, 0, panels);
    for (Index split = 1; split < plan_.splits; ++split) {
      const SumRow* part = partial_sums(band, split, panels);
      for (Index i = 0; i < count; ++i) {
        for (int j = 0; j < panel_width; ++j) total[i].values[j] += part[i].values[j];
      }
    }
    store_sums(problem_, band, band.panels(panels), total, ABlock::sum_unit);
  }

  const Plan& plan_;
  Multiply<ABlock> multiply_;
  const GemmProblem& problem_;
  const Context& context_;
  Interval rows_;
  Index panels_ = panels_per_group(problem_);
  Index blocks_ = blocks_in(problem_.k());
};

Index rows_in_groups(const GemmProblem& problem, const Context& context) {
  Index rows = 0;
  // A single task runs on this thread, but only after earlier work, which may write the offsets.
  for_each_task(context, 1, [&](Index /*task*/) {
    for_each_group(problem, {.begin = 0, .end = std::numeric_limits<Index>::max()},
                   [&](const Band& group) { rows += group.rows.size(); });
  });
  return rows;
}

}  // namespace

template <class ABlock>
void run_plan(const Plan& plan, Multiply<ABlock> multiply, const GemmProblem& problem,
              const Context& context) {
  for_each_piece(
      {.begin = 0, .end = rows_in_groups(problem, context)}, plan.slab_rows,
      [&](Interval rows) { Slab<ABlock>(plan, multiply, problem, context, rows).run(); });
}

template void run_plan(const Plan&, Multiply<IntegerBlock>, const GemmProblem&, const Context&);
template void run_plan(const Plan&, Multiply<FloatBlock>, const GemmProblem&, const Context&);

}  // namespace MXKernels::detail::x86
