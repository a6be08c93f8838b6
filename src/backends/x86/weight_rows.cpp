#include "weight_rows.hpp"

#include "codec.hpp"
#include "packed_access.hpp"

namespace MXKernels::detail::x86 {

template <class Real>
void accumulate_by_rows(const PackedInput& b, const RealBlock<Real>* a, Index rows, Interval blocks,
                        Interval panels, AccumulatorRow<Real>* accumulators) {
  // So many blocks of B, and of a few rows of A, fit the first-level cache.
  constexpr Index run_blocks = 32;
  alignas(64) RealBlock<Real> weights[run_blocks];
  std::uint8_t scales[run_blocks];
  for (Index panel = panels.begin; panel < panels.end; ++panel, accumulators += rows) {
    const Interval lanes = rows_of_panel(panel, b.rows);
    for (Index row = lanes.begin; row < lanes.end; ++row) {
      for_each_piece(blocks, run_blocks, [&](Interval run) {
        read_row_scales(b.scales, row, run, scales);
        decode_blocks(codes_of(b.elements, row, run.begin, b.format), scales, run.size(),
                      real_type<Real>, weights);
        for (Index i = 0; i < rows; ++i) {
          accumulators[i].values[row - lanes.begin] +=
              dot_blocks(a + (run.begin - blocks.begin) * rows + i, rows, weights, run.size());
        }
      });
    }
  }
}

template void accumulate_by_rows(const PackedInput&, const FloatBlock*, Index, Interval, Interval,
                                 AccumulatorRow<float>*);
template void accumulate_by_rows(const PackedInput&, const DoubleBlock*, Index, Interval, Interval,
                                 AccumulatorRow<double>*);

}  // namespace MXKernels::detail::x86
