#include "tile.hpp"

#include "codec.hpp"
#include "rotation.hpp"

namespace MXKernels::detail::x86 {
namespace {

Index place_in(const Patch& patch, Index row, Index block) {
  return (block - patch.blocks.begin) * patch.rows.size() + row - patch.rows.begin;
}

// Stores at most one panel, into a C of any strides. `c` and the bias stand for its lanes from
// `first_lane` on.
template <class Real>
void store_through_buffers(Epilogue epilogue, const AccumulatorRow<Real>* accumulators, float unit,
                           const DenseOutput& c, Index first_lane) {
  static_assert(panel_width == block_size, "a panel of C or of the bias fits a BlockBuffer");
  BlockBuffer bias;
  if (epilogue.has_bias()) {
    bias.fill(epilogue.bias, first_lane);
    epilogue.bias = as_dense<const void>(bias.as_matrix(epilogue.bias.type, 1));
  }
  const Index lanes_per_column = epilogue.is_gated() ? 2 : 1;
  const Access access = epilogue.beta == 0 ? Access::write : Access::update;
  for_each_buffered(c, first_lane / lanes_per_column, access, [&](Interval rows, DenseOutput copy) {
    copy.cols /= lanes_per_column;
    apply_epilogue(epilogue, accumulators + rows.begin, unit, copy);
  });
}

// What a 1 in the accumulators stands for. integer_strip.hpp leaves 2^-23 times a dot product
// between B's halves and the smallest steps of A's format.
float accumulator_unit(const Operand& a) {
  if (a.kind == OperandKind::weight_only) return 1;
  const ElementFormat format = element_format(a.format());
  return static_cast<float>(1 << (22 + format.emin - format.mantissa_bits));
}

}  // namespace

template <std::derived_from<IntegerBlock> ABlock>
void stage_a(const GemmProblem& problem, const Patch& patch, ABlock* to) {
  const Operand& a = problem.a;
  const Format format = a.format();
  std::uint8_t scales[max_run_blocks];
  const auto expand = [&](Index row, Interval blocks, const RowCodes<const std::uint8_t>& codes) {
    expand_blocks(codes, scales, blocks.size(), to + place_in(patch, row, blocks.begin),
                  patch.rows.size());
  };
  if (a.kind == OperandKind::quantized) {
    alignas(64) std::uint8_t codes[max_run_blocks * block_size];
    const Index part = part_bytes(format);
    const Index step = bytes_per_block(format);
    const auto arithmetic = arithmetic_for(a.hadamard);
    for_each_rotated_run(a.dense, a.hadamard, patch,
                         [&](Index row, Interval blocks, ScalarType type, const void* values) {
                           encode_blocks(type, values, blocks.size(), a.rule,
                                         {codes, part, step, format}, scales);
                           expand(row, blocks, {codes, part, step, format});
                         });
    return;
  }
  for_each_piece(patch.blocks, max_run_blocks, [&](Interval blocks) {
    for (Index row = patch.rows.begin; row < patch.rows.end; ++row) {
      read_row_scales(a.packed.scales, row, blocks, scales);
      expand(row, blocks, codes_of(a.packed.elements, row, blocks.begin, format));
    }
  });
}

template void stage_a(const GemmProblem&, const Patch&, IntegerBlock*);
template void stage_a(const GemmProblem&, const Patch&, WideIntegerBlock*);

void stage_a(const GemmProblem& problem, const Patch& patch, Int16Block* to) {
  for_each_run(problem.a.dense, patch, [&](Index row, Interval blocks, const void* values) {
    split_blocks(static_cast<const bfloat16*>(values), blocks.size(),
                 to + place_in(patch, row, blocks.begin), patch.rows.size());
  });
}

void stage_a(const GemmProblem& problem, const Patch& patch, FloatBlock* to) {
  for_each_run(problem.a.dense, patch, [&](Index row, Interval blocks, const void* values) {
    widen_blocks(problem.a.dense.type, values, blocks.size(),
                 to + place_in(patch, row, blocks.begin), patch.rows.size());
  });
}

void stage_a(const GemmProblem& problem, const Patch& patch, DoubleBlock* to) {
  for_each_run(problem.a.dense, patch, [&](Index row, Interval blocks, const void* values) {
    const auto* from = static_cast<const double*>(values);
    for (Index block = blocks.begin; block < blocks.end; ++block, from += block_size) {
      std::copy_n(from, block_size, to[place_in(patch, row, block)].values);
    }
  });
}

template <class Real>
void store_tile(const GemmProblem& problem, const Band& band, Interval panels,
                const AccumulatorRow<Real>* accumulators) {
  const float unit = accumulator_unit(problem.a);
  const DenseInput& bias = problem.epilogue.bias;
  const bool is_contiguous =
      problem.c.col_stride == 1 && (!problem.epilogue.has_bias() || bias.col_stride == 1);
  const Index lanes_per_column = problem.epilogue.is_gated() ? 2 : 1;
  const Interval whole = overlap(panels, {.begin = ceil_div(band.lanes.begin, panel_width),
                                          .end = band.lanes.end / panel_width});

  // Whole panels go straight to C, all at once. Any other goes alone, through buffers.
  for (Index panel = panels.begin; panel < panels.end;) {
    const bool is_direct = is_contiguous && panel == whole.begin && whole.size() > 0;
    const Index next = is_direct ? whole.end : panel + 1;
    const Interval lanes = overlap({panel * panel_width, next * panel_width}, band.lanes);
    const auto [begin, end] = lanes - band.lanes.begin;
    const DenseOutput c =
        part_of(problem.c, band.rows, {begin / lanes_per_column, end / lanes_per_column});
    Epilogue epilogue = problem.epilogue;
    if (epilogue.has_bias()) {
      epilogue.bias = part_of(bias, {0, 1}, Interval{begin, end} + band.group * problem.n());
    }
    if (is_direct) {
      apply_epilogue(epilogue, accumulators, unit, c);
    } else {
      store_through_buffers(epilogue, accumulators, unit, c, lanes.begin % panel_width);
    }
    accumulators += (next - panel) * band.rows.size();
    panel = next;
  }
}

template void store_tile(const GemmProblem&, const Band&, Interval, const AccumulatorRow<float>*);
template void store_tile(const GemmProblem&, const Band&, Interval, const AccumulatorRow<double>*);

}  // namespace MXKernels::detail::x86
