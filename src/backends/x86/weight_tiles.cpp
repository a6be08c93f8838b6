#include "weight_tiles.hpp"

#include "codec.hpp"
#include "packed_access.hpp"

namespace MXKernels::detail::x86 {
namespace {

// Reads a matrix downwards: one block of consecutive rows.
class ColumnReader {
 public:
  explicit ColumnReader(const PackedInput& matrix) : matrix_(matrix) {}

  // The tile's other rows become zero, since they may hold NaN.
  template <class Real>
  void decode(Interval rows, Index block, WeightTile<Real>& tile) const {
    for_each_even_run(rows, [&](Interval run) {
      std::uint8_t scales[even_rows];
      const std::uint8_t* first = &scale_at(matrix_.scales, run.begin, block);
      for (Index i = 0; i < run.size(); ++i) scales[i] = first[i * scale_step_];
      RowCodes<const std::uint8_t> codes = codes_at(run.begin, block);
      codes.block_step = code_step_;
      decode_blocks(codes, scales, run.size(), real_type<Real>,
                    tile.values[run.begin - rows.begin]);
    });
    for (Index i = rows.size(); i < block_size; ++i) std::fill_n(tile.values[i], block_size, 0);
  }

  void prefetch(Interval rows, Index block) const {
    const auto prefetch_rows = [](const std::uint8_t* first, Index count, Index step) {
      for (Index at = 0; at < count * step; at += std::max<Index>(step, 64)) {
        __builtin_prefetch(first + at, 0, 2);
      }
    };
    for_each_even_run(rows, [&](Interval run) {
      const RowCodes<const std::uint8_t> codes = codes_at(run.begin, block);
      const int parts = matrix_.elements.packing == Packing::row_major
                            ? 1
                            : bytes_per_block(codes.format) / part_bytes(codes.format);
      for (int part = 0; part < parts; ++part) {
        prefetch_rows(codes.first + part * codes.part_step, run.size(), code_step_);
      }
      prefetch_rows(&scale_at(matrix_.scales, run.begin, block), run.size(), scale_step_);
    });
  }

 private:
  // In every accessible layout, this many rows from a multiple of it on are evenly spaced.
  static constexpr Index even_rows = 16;

  template <class Visit>
  static void for_each_even_run(Interval rows, const Visit& visit) {
    for (Index row = rows.begin / even_rows * even_rows; row < rows.end; row += even_rows) {
      visit(overlap(rows, {.begin = row, .end = row + even_rows}));
    }
  }

  RowCodes<const std::uint8_t> codes_at(Index row, Index block) const {
    return codes_of(matrix_.elements, row, block, matrix_.format);
  }

  const PackedInput& matrix_;
  Index code_step_ = with_layout(matrix_.elements.packing, [&](auto layout) {
    return layout.element_offset(matrix_.elements.pitch, 1, 0, 0);
  });
  Index scale_step_ = with_layout(matrix_.scales.packing, [&](auto layout) {
    return layout.scale_offset(matrix_.scales.pitch, 1, 0);
  });
};

}  // namespace

// Either way B is walked along its rows, as it lies in memory.
template <class Real>
void accumulate_by_tiles(void (*multiply)(const TileProduct<RealBlock<Real>>&),
                         const GemmProblem& problem, const Band& band, const RealBlock<Real>* a,
                         Interval blocks, Interval panels, AccumulatorRow<Real>* accumulators) {
  static_assert(panel_width == block_size, "a tile is square");
  const bool is_transposed = problem.is_b_transposed;
  const Interval down = is_transposed ? blocks : panels;
  const Interval across = is_transposed ? panels : blocks;
  const auto rows_of_b = [&](Index i) {
    return is_transposed ? rows_of_panel(i, problem.k()) + band.group * problem.k()
                         : rows_of_panel(i, problem.b.rows);
  };

  const ColumnReader reader(problem.b);
  const Index rows = band.rows.size();
  WeightTile<Real> as_stored;
  WeightTile<Real> turned;
  for (Index i = down.begin; i < down.end; ++i) {
    for (Index j = across.begin; j < across.end; ++j) {
      reader.decode(rows_of_b(i), j, as_stored);
      if (j + 1 < across.end) {
        reader.prefetch(rows_of_b(i), j + 1);
      } else if (i + 1 < down.end) {
        reader.prefetch(rows_of_b(i + 1), across.begin);
      }
      if (!is_transposed) transpose_tile(as_stored, turned);
      multiply({.a = a + ((is_transposed ? i : j) - blocks.begin) * rows,
                .rows = static_cast<int>(rows),
                .b = is_transposed ? &as_stored : &turned,
                .accumulators = accumulators + ((is_transposed ? j : i) - panels.begin) * rows});
    }
  }
}

template void accumulate_by_tiles(void (*)(const TileProduct<FloatBlock>&), const GemmProblem&,
                                  const Band&, const FloatBlock*, Interval, Interval,
                                  AccumulatorRow<float>*);
template void accumulate_by_tiles(void (*)(const TileProduct<DoubleBlock>&), const GemmProblem&,
                                  const Band&, const DoubleBlock*, Interval, Interval,
                                  AccumulatorRow<double>*);

}  // namespace MXKernels::detail::x86
