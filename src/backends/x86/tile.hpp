// The steps of one tile of C, apart from which thread takes it and where its memory lies.
#pragma once

#include <concepts>

#include "bands.hpp"
#include "packed_access.hpp"
#include "weight_rows.hpp"
#include "weight_tiles.hpp"

namespace MXKernels::detail::x86 {

template <class ABlock>
struct Multiply {
  void (*panel)(const PanelProduct<ABlock>&);
  void (*tile)(const TileProduct<ABlock>&) = nullptr;  // for a RealBlock
};

// Writes a patch of A in the order that a Multiply reads: all rows of one block, then the next.
template <std::derived_from<IntegerBlock> ABlock>
void stage_a(const GemmProblem& problem, const Patch& patch, ABlock* to);
void stage_a(const GemmProblem& problem, const Patch& patch, Int16Block* to);
void stage_a(const GemmProblem& problem, const Patch& patch, FloatBlock* to);
void stage_a(const GemmProblem& problem, const Patch& patch, DoubleBlock* to);

// Out of line, so that its buffers and those of accumulate_by_tiles are never on one stack.
template <class ABlock>
[[gnu::noinline]] void accumulate_by_panels(void (*multiply)(const PanelProduct<ABlock>&),
                                            const PackedInput& b, const ABlock* a, Index rows,
                                            Interval blocks, Interval panels,
                                            AccumulatorsOf<ABlock>* accumulators) {
  const Index last_panel = (b.rows - 1) / panel_width;
  PanelReader reader;
  for (Index panel = panels.begin; panel < panels.end; ++panel, accumulators += rows) {
    for_each_piece(blocks, PanelReader::max_blocks, [&](Interval piece) {
      const Prefetch next = piece.end < blocks.end
                                ? prefetch_from(b, panel, piece.end)
                                : prefetch_from(b, std::min(panel + 1, last_panel), blocks.begin);
      multiply({.a = a + (piece.begin - blocks.begin) * rows,
                .rows = static_cast<int>(rows),
                .blocks = static_cast<int>(piece.size()),
                .b = reader.read(b, panel, piece),
                .next = next,
                .accumulators = accumulators});
    });
  }
}

// Adds those blocks of a staged band of A times the panels to `accumulators`: all rows of one
// panel, then the next.
template <class ABlock>
void accumulate(Multiply<ABlock> multiply, const GemmProblem& problem, const Band& band,
                const ABlock* a, Interval blocks, Interval panels,
                AccumulatorsOf<ABlock>* accumulators) {
  if constexpr (std::is_same_v<ABlock, RealBlock<typename ABlock::Real>>) {
    if (suits_weight_rows(problem, band)) {
      return accumulate_by_rows(problem.b, a, band.rows.size(), blocks, panels, accumulators);
    }
    if (needs_weight_tiles(problem)) {
      return accumulate_by_tiles(multiply.tile, problem, band, a, blocks, panels, accumulators);
    }
  }
  accumulate_by_panels(multiply.panel, problem.b, a, band.rows.size(), blocks, panels,
                       accumulators);
}

// The one way in which results reach C.
template <class Real>
void store_tile(const GemmProblem& problem, const Band& band, Interval panels,
                const AccumulatorRow<Real>* accumulators);

}  // namespace MXKernels::detail::x86
