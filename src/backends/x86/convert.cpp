#include "convert.hpp"

#include "codec.hpp"
#include "packed_access.hpp"
#include "rotation.hpp"
#include "sharing.hpp"

namespace MXKernels::detail::x86 {
namespace {

constexpr double block_cycles = 16;

// Shares the matrix among the threads, as patches that each lie in one panel. A cell is the
// blocks of one rotation.
template <class Visit>
void share_patches(const Context& context, Index rows, Index cols, int hadamard,
                   const Visit& visit) {
  const Index step = blocks_per_rotation(hadamard);
  const Index cells = blocks_in(cols) / step;
  const Index panels = ceil_div(rows, panel_width);
  const double cell_cycles = block_cycles * static_cast<double>(step * ceil_div(rows, panels));
  const Sharing sharing =
      choose_sharing(panels * cells, cell_cycles, context.device.processors, max_run_blocks / step);
  share_grids(context, sharing, [&](const auto& take) {
    const auto arithmetic = arithmetic_for(hadamard);
    take(Grid{.lines = panels, .line_length = cells}, [&](Index panel, Interval part) {
      visit(Patch{.rows = rows_of_panel(panel, rows),
                  .blocks = {part.begin * step, part.end * step}});
    });
  });
}

// A row is scattered over its tile in aiter's layout and in ours, so the first row of a tile would
// wait for all its cache lines. Instead each run asks for its share of the bytes one panel further.
template <class Byte>
void prefetch_next_panel(const Packed<Byte>& matrix, Index row, Interval blocks) {
  if (matrix.elements.packing == Packing::row_major) return;
  const Byte* line = matrix.elements.data + (row + panel_width) * matrix.elements.pitch;
  const Index bytes = bytes_per_block(matrix.format);
  for (Index at = blocks.begin * bytes; at < blocks.end * bytes; at += 64) {
    __builtin_prefetch(line + at, 0, 2);
  }
}

// Shares the matrix among the threads, as patches that hold whole rotations and suit its strides.
template <class Void, class Visit>
void share_dense(const Context& context, const Dense<Void>& dense, int hadamard,
                 const Visit& visit) {
  // One long stream is fastest, unless neighbouring rows share their cache lines.
  const Index rows_at_once = dense.col_stride == 1 ? 1 : panel_width;
  share_patches(context, dense.rows, dense.cols, hadamard, [&](const Patch& patch) {
    for_each_piece(patch.rows, rows_at_once,
                   [&](Interval rows) { visit(Patch{.rows = rows, .blocks = patch.blocks}); });
  });
}

// Shares an input among the threads, with calls of visit(row, blocks, a type, their values).
template <class Problem, class Visit>
void share_rotated_runs(const Context& context, const Problem& problem, const Visit& visit) {
  share_dense(context, problem.from, problem.hadamard, [&](const Patch& patch) {
    for_each_rotated_run(problem.from, problem.hadamard, patch, visit);
  });
}

}  // namespace

void convert(const QuantizeProblem& problem, const Context& context) {
  const PackedOutput& to = problem.to;
  const auto encode = [&](Index row, Interval blocks, ScalarType type, const void* values) {
    std::uint8_t scales[max_run_blocks];
    prefetch_next_panel(to, row, blocks);
    encode_blocks(type, values, blocks.size(), problem.rule,
                  codes_of(to.elements, row, blocks.begin, to.format), scales);
    write_row_scales(to.scales, row, blocks, scales);
  };
  share_rotated_runs(context, problem, encode);
}

void convert(const DequantizeProblem& problem, const Context& context) {
  const PackedInput& from = problem.from;
  const auto decode = [&](Index row, Interval blocks, void* values) {
    std::uint8_t scales[max_run_blocks];
    prefetch_next_panel(from, row, blocks);
    read_row_scales(from.scales, row, blocks, scales);
    decode_blocks(codes_of(from.elements, row, blocks.begin, from.format), scales, blocks.size(),
                  problem.to.type, values);
  };
  share_dense(context, problem.to, 0,
              [&](const Patch& patch) { for_each_run(problem.to, patch, decode); });
}

void convert(const CopyProblem& problem, const Context& context) {
  const auto copy = [&](Index row, Interval blocks, ScalarType type, const void* values) {
    const auto write = [&](Index /*row*/, Interval part, void* results) {
      const Index skipped = (part.begin - blocks.begin) * block_size * size_of(type);
      copy_blocks(type, static_cast<const std::byte*>(values) + skipped, part.size(),
                  problem.to.type, results);
    };
    for_each_run(problem.to, {.rows = {row, row + 1}, .blocks = blocks}, write);
  };
  share_rotated_runs(context, problem, copy);
}

void convert(const RepackProblem& problem, const Context& context) {
  share_patches(context, problem.to.rows, problem.to.cols, /*hadamard=*/0, [&](const Patch& patch) {
    const Index panel = patch.rows.begin / panel_width;
    PanelReader reader;
    for_each_piece(patch.blocks, PanelReader::max_blocks, [&](Interval blocks) {
      write_panel(problem.to, panel, blocks, reader.read(problem.from, panel, blocks));
    });
  });
}

}  // namespace MXKernels::detail::x86
