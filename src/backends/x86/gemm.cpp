// Runs the tiles of a product; schedule.hpp has the terms.
#include "gemm.hpp"

#include <algorithm>

namespace MXKernels::detail::x86 {
namespace {

// A slab takes up to three parallel passes, however many groups it holds. Panels are counted from
// each group's first.
template <class ABlock>
class Slab {
  using Accumulators = AccumulatorsOf<ABlock>;

 public:
  Slab(const Schedule& schedule, Multiply<ABlock> multiply, const GemmProblem& problem,
       const Context& context, const SlabRows& rows)
      : schedule_(schedule),
        multiply_(multiply),
        problem_(problem),
        context_(context),
        rows_(rows) {}

  void run() const {
    if (schedule_.workspace_bytes > 0) {
      share_bands(schedule_.staging, blocks_, 0, [&](const Band& band, Interval blocks) {
        stage_a(problem_, {.rows = band.rows, .blocks = blocks}, staged(band, blocks));
      });
    }
    share_bands(schedule_.multiplying, schedule_.k_slices * panels_, schedule_.decode_rows,
                [&](const Band& band, Interval cells) { multiply_cells(band, cells); });
    if (schedule_.k_slices > 1) {
      share_bands(schedule_.reducing, panels_, 0,
                  [&](const Band& band, Interval panels) { reduce_slices(band, panels); });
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
        const Index height = even_piece(group.rows.size(), schedule_.band_rows, schedule_.row_step);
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

  Accumulators* reduction_buffer(const Band& band, Index slice, Interval panels) const {
    return reinterpret_cast<Accumulators*>(context_.scratch.data +
                                           schedule_.reduction_buffer_offset) +
           band.place * schedule_.k_slices * panels_ +
           (slice * panels_ + panels.begin) * band.rows.size();
  }

  void multiply_cells(const Band& band, Interval cells) const {
    if (schedule_.k_slices == 1) {
      for_each_piece(cells, schedule_.tile_accumulator_rows / band.rows.size(),
                     [&](Interval panels) { finish_tile(band, panels); });
      return;
    }
    for_each_line(cells, panels_, [&](Index slice, Interval panels) {
      compute(band, share_of(blocks_, schedule_.k_slices, slice), panels,
              reduction_buffer(band, slice, panels));
    });
  }

  void compute(const Band& band, Interval blocks, Interval panels,
               Accumulators* accumulators) const {
    std::fill_n(accumulators, band.rows.size() * panels.size(), Accumulators{});
    for_each_piece(blocks, schedule_.chunk_a_blocks / band.rows.size(), [&](Interval chunk) {
      const auto accumulate_from = [&](const ABlock* a) {
        accumulate(multiply_, problem_, band, a, chunk, band.panels(panels), accumulators);
      };
      if (schedule_.workspace_bytes > 0) return accumulate_from(staged(band, chunk));
      alignas(64) ABlock a[stack_a_bytes / sizeof(ABlock)];
      stage_a(problem_, {.rows = band.rows, .blocks = chunk}, a);
      accumulate_from(a);
    });
  }

  void finish_tile(const Band& band, Interval panels) const {
    Accumulators accumulators[stack_accumulator_bytes / sizeof(Accumulators)];
    compute(band, {.begin = 0, .end = blocks_}, panels, accumulators);
    store_tile(problem_, band, band.panels(panels), accumulators);
  }

  void reduce_slices(const Band& band, Interval panels) const {
    const Index count = band.rows.size() * panels.size();
    Accumulators* total = reduction_buffer(band, 0, panels);
    for (Index slice = 1; slice < schedule_.k_slices; ++slice) {
      const Accumulators* part = reduction_buffer(band, slice, panels);
      for (Index i = 0; i < count; ++i) {
        for (int j = 0; j < panel_width; ++j) total[i].values[j] += part[i].values[j];
      }
    }
    store_tile(problem_, band, band.panels(panels), total);
  }

  const Schedule& schedule_;
  Multiply<ABlock> multiply_;
  const GemmProblem& problem_;
  const Context& context_;
  SlabRows rows_;
  Index panels_ = panels_per_group(problem_);
  Index blocks_ = blocks_in(problem_.k());
};

}  // namespace

template <class ABlock>
void run_schedule(const Schedule& schedule, Multiply<ABlock> multiply, const GemmProblem& problem,
                  const Context& context) {
  // A single task runs on this thread, but only after earlier work, which may write the offsets.
  for_each_task(context, 1, [](Index /*task*/) {});
  for_each_slab(problem, schedule.slab_rows, [&](const SlabRows& rows) {
    Slab<ABlock>(schedule, multiply, problem, context, rows).run();
  });
}

template void run_schedule(const Schedule&, Multiply<IntegerBlock>, const GemmProblem&,
                           const Context&);
template void run_schedule(const Schedule&, Multiply<WideIntegerBlock>, const GemmProblem&,
                           const Context&);
template void run_schedule(const Schedule&, Multiply<Int16Block>, const GemmProblem&,
                           const Context&);
template void run_schedule(const Schedule&, Multiply<DoubleBlock>, const GemmProblem&,
                           const Context&);
template void run_schedule(const Schedule&, Multiply<FloatBlock>, const GemmProblem&,
                           const Context&);

}  // namespace MXKernels::detail::x86
