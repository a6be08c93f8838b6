#include "convert.hpp"

#include "dense_access.hpp"
#include "packed_access.hpp"
#include "sharing.hpp"

namespace MXKernels::detail::x86 {
namespace {

constexpr double block_cycles = 16;

// Shares the matrix among the threads, as patches that each lie in one panel.
template <class Visit>
void share_patches(const Context& context, Index rows, Index cols, const Visit& visit) {
  const Index blocks = blocks_in(cols);
  const Index panels = ceil_div(rows, panel_width);
  const double cell_cycles = block_cycles * static_cast<double>(ceil_div(rows, panels));
  const Sharing sharing =
      choose_sharing(panels * blocks, cell_cycles, context.device.processors, max_run_blocks);
  share_grids(context, sharing, [&](const auto& take) {
    take(Grid{.lines = panels, .line_length = blocks}, [&](Index panel, Interval part) {
      visit(Patch{.rows = rows_of_panel(panel, rows), .blocks = part});
    });
  });
}

// A row is scattered over its tile in aiter's layout and in ours, so the first row of a tile would
// wait for all its cache lines. Instead each run asks for its share of the bytes one panel further.
template <class Byte>
void prefetch_next_panel(const Plane<Byte>& elements, Index row, Interval blocks) {
  if (elements.packing == Packing::row_major) return;
  const Byte* line = elements.data + (row + panel_width) * elements.pitch;
  for (Index at = blocks.begin * block_bytes; at < blocks.end * block_bytes; at += 64) {
    __builtin_prefetch(line + at, 0, 2);
  }
}

// Shares the matrix among the threads, with calls of visit(row, blocks, their values).
template <class Void, class Visit>
void share_runs(const Context& context, const Dense<Void>& dense, const Visit& visit) {
  // One long stream is fastest, unless neighbouring rows share their cache lines.
  const Index rows_at_once = dense.col_stride == 1 ? 1 : panel_width;
  share_patches(context, dense.rows, dense.cols, [&](const Patch& patch) {
    for_each_piece(patch.rows, rows_at_once, [&](Interval rows) {
      for_each_run(dense, Patch{.rows = rows, .blocks = patch.blocks}, visit);
    });
  });
}

}  // namespace

void convert(const QuantizeProblem& problem, const Context& context) {
  const auto encode = [&](Index row, Interval blocks, const void* values) {
    std::uint8_t scales[max_run_blocks];
    prefetch_next_panel(problem.to.elements, row, blocks);
    encode_blocks(problem.from.type, values, blocks.size(), problem.rule,
                  words_of(problem.to.elements, row, blocks.begin), scales);
    write_row_scales(problem.to.scales, row, blocks, scales);
  };
  share_runs(context, problem.from, encode);
}

void convert(const DequantizeProblem& problem, const Context& context) {
  const auto decode = [&](Index row, Interval blocks, void* values) {
    std::uint8_t scales[max_run_blocks];
    prefetch_next_panel(problem.from.elements, row, blocks);
    read_row_scales(problem.from.scales, row, blocks, scales);
    decode_blocks(words_of(problem.from.elements, row, blocks.begin), scales, blocks.size(),
                  problem.to.type, values);
  };
  share_runs(context, problem.to, decode);
}

void convert(const CopyProblem& problem, const Context& context) {
  share_runs(context, problem.from, [&](Index row, Interval blocks, const void* values) {
    const auto write = [&](Index /*row*/, Interval part, void* results) {
      const Index skipped = (part.begin - blocks.begin) * block_size * size_of(problem.from.type);
      copy_blocks(problem.from.type, static_cast<const std::byte*>(values) + skipped, part.size(),
                  problem.to.type, results);
    };
    for_each_run(problem.to, {.rows = {row, row + 1}, .blocks = blocks}, write);
  });
}

void convert(const RepackProblem& problem, const Context& context) {
  share_patches(context, problem.to.rows, problem.to.cols, [&](const Patch& patch) {
    const Index panel = patch.rows.begin / panel_width;
    PanelReader reader;
    for_each_piece(patch.blocks, PanelReader::max_blocks, [&](Interval blocks) {
      write_panel(problem.to, panel, blocks, reader.read(problem.from, panel, blocks));
    });
  });
}

}  // namespace MXKernels::detail::x86
