#include "tile.hpp"

#include "dense_access.hpp"
#include "packed_access.hpp"

namespace MXKernels::detail::x86 {
namespace {

Index place_in(const Patch& patch, Index row, Index block) {
  return (block - patch.blocks.begin) * patch.rows.size() + row - patch.rows.begin;
}

}  // namespace

void stage_a(const GemmProblem& problem, const Patch& patch, IntegerBlock* to) {
  std::uint8_t scales[longest_run];
  const auto expand = [&](Index row, Interval blocks, RowWords<const std::uint8_t> codes) {
    expand_blocks(codes, scales, blocks.size(), to + place_in(patch, row, blocks.begin),
                  patch.rows.size());
  };
  if (problem.a_kind == OperandKind::quantized) {
    for_each_run(problem.a_dense, patch, [&](Index row, Interval blocks, const void* values) {
      alignas(block_bytes) std::uint8_t codes[longest_run * block_bytes];
      encode_blocks(problem.a_dense.type, values, blocks.size(), problem.rule, {.first = codes},
                    scales);
      expand(row, blocks, {.first = codes});
    });
    return;
  }
  for_each_piece(patch.blocks, longest_run, [&](Interval blocks) {
    for (Index row = patch.rows.begin; row < patch.rows.end; ++row) {
      read_row_scales(problem.a_packed.scales, row, blocks, scales);
      expand(row, blocks, words_of(problem.a_packed.elements, row, blocks.begin));
    }
  });
}

void stage_a(const GemmProblem& problem, const Patch& patch, FloatBlock* to) {
  for_each_run(problem.a_dense, patch, [&](Index row, Interval blocks, const void* values) {
    widen_blocks(problem.a_dense.type, values, blocks.size(),
                 to + place_in(patch, row, blocks.begin), patch.rows.size());
  });
}

template <class ABlock>
void accumulate(Multiply<ABlock> multiply, const ABlock* a, const Patch& patch,
                const PackedInput& b, Interval panels, SumRow* sums) {
  const Index rows = patch.rows.size();
  const Index last_panel = (b.rows - 1) / panel_width;
  PanelReader reader;
  for (Index panel = panels.begin; panel < panels.end; ++panel, sums += rows) {
    for_each_piece(patch.blocks, PanelReader::most_blocks, [&](Interval blocks) {
      const Lookahead next =
          blocks.end < patch.blocks.end
              ? look_ahead(b, panel, blocks.end)
              : look_ahead(b, std::min(panel + 1, last_panel), patch.blocks.begin);
      multiply({.a = a + place_in(patch, patch.rows.begin, blocks.begin),
                .rows = static_cast<int>(rows),
                .blocks = static_cast<int>(blocks.size()),
                .b = reader.read(b, panel, blocks),
                .next = next,
                .sums = sums});
    });
  }
}

template void accumulate(Multiply<IntegerBlock>, const IntegerBlock*, const Patch&,
                         const PackedInput&, Interval, SumRow*);
template void accumulate(Multiply<FloatBlock>, const FloatBlock*, const Patch&, const PackedInput&,
                         Interval, SumRow*);

void store_sums(const GemmProblem& problem, const Band& band, Interval panels, const SumRow* sums,
                float unit) {
  static_assert(panel_width == block_size, "a panel of C or of the bias fits a BlockBuffer");
  const DenseInput& bias = problem.epilogue.bias;
  const int halving = problem.epilogue.is_gated() ? 1 : 0;
  const Access access = problem.epilogue.beta == 0 ? Access::write : Access::update;
  Epilogue epilogue = problem.epilogue;
  BlockBuffer bias_buffer;
  for (Index panel = panels.begin; panel < panels.end; ++panel, sums += band.rows.size()) {
    const Interval b_rows = overlap(rows_of_panel(panel, problem.b.rows), band.b_rows);
    const Index first_lane = b_rows.begin % panel_width;
    const bool is_whole = b_rows.size() == panel_width;

    if (epilogue.has_bias()) {
      epilogue.bias = part_of(bias, {0, 1}, b_rows);
      if (!is_whole || bias.col_stride != 1) {
        bias_buffer.fill(epilogue.bias, first_lane);
        epilogue.bias = as_dense<const void>(bias_buffer.as_matrix(bias.type, 1));
      }
    }

    const auto [begin, end] = b_rows - band.b_rows.begin;
    const DenseOutput c = part_of(problem.c, band.rows, {begin >> halving, end >> halving});
    if (is_whole && c.col_stride == 1) {
      update_rows(epilogue, sums, unit, c);
    } else {
      for_each_buffered(c, first_lane >> halving, access,
                        [&](Interval rows, const DenseOutput& copy) {
                          update_rows(epilogue, sums + rows.begin, unit, copy);
                        });
    }
  }
}

}  // namespace MXKernels::detail::x86
