// Each pass as independent work items: `count` says how many, and `run` does one.
#pragma once

#include "MXKernels/format/dense_blocks.hpp"
#include "MXKernels/format/packed_blocks.hpp"
#include "MXKernels/records/experts.hpp"
#include "backends/epilogue.hpp"
#include "bands.hpp"

namespace MXKernels::detail::portable {

struct Place {
  Index row;
  Index col;  // or block
};

// Neighbouring items take neighbouring rows where those lie closer in `dense` than columns do.
template <class Void>
MXKERNELS_INLINE Place place_of(Index item, const Dense<Void>& dense, Index rows, Index cols) {
  if (dense.row_stride < dense.col_stride) return {item % rows, item / rows};
  return {item / cols, item % cols};
}

template <class Void>
MXKERNELS_INLINE Place place_of(Index item, const Dense<Void>& dense, Index cols) {
  return place_of(item, dense, dense.rows, cols);
}

template <class Byte>
MXKERNELS_INLINE Place place_of(Index item, const Packed<Byte>& matrix) {
  return {item / blocks_in(matrix.cols), item % blocks_in(matrix.cols)};
}

// The conversions take a block at a time.
template <class Conversion>
Index count(const Conversion& problem) {
  return problem.to.rows * blocks_in(problem.to.cols);
}

MXKERNELS_INLINE void run(const QuantizeProblem& problem, Index item) {
  const Place at = place_of(item, problem.from, blocks_in(problem.from.cols));
  store_unpacked(problem.to, at.row, at.col,
                 quantize_block<8>(problem.to.format, problem.from, at.row, at.col, problem.rule,
                                   problem.hadamard));
}

MXKERNELS_INLINE void run(const DequantizeProblem& problem, Index item) {
  const Place at = place_of(item, problem.to, blocks_in(problem.to.cols));
  dequantize_block(problem.from.format, load_unpacked(problem.from, at.row, at.col), problem.to,
                   at.row, at.col);
}

MXKERNELS_INLINE void copy_block(const PackedInput& from, Index from_row, const PackedOutput& to,
                                 Place at) {
  with_format(to.format, [&]<Format F>(FormatConstant<F>) {
    store_block<F>(to, at.row, at.col, load_block<F>(from, from_row, at.col));
  });
}

MXKERNELS_INLINE void run(const RepackProblem& problem, Index item) {
  const Place at = place_of(item, problem.to);
  copy_block(problem.from, at.row, problem.to, at);
}

MXKERNELS_INLINE void run(const InterleaveProblem& problem, Index item) {
  const Place at = place_of(item, problem.to);
  copy_block(at.row % 2 == 0 ? problem.even : problem.odd, at.row / 2, problem.to, at);
}

// A copy takes a rotation's run at a time, or else an element.
inline Index count(const CopyProblem& problem) {
  return problem.to.rows * problem.to.cols / larger(problem.hadamard, 1);
}

MXKERNELS_INLINE void run(const CopyProblem& problem, Index item) {
  const int length = larger(problem.hadamard, 1);
  const Place at = place_of(item, problem.from, problem.from.cols / length);
  const Index row = at.row;
  const Index col = at.col * length;
  if (problem.hadamard != 0) {
    float rotated[max_hadamard];
    load_rotated(problem.from, row, col, length, rotated);
    for (int j = 0; j < length; ++j) store_value(problem.to, row, col + j, rotated[j]);
  } else if (problem.from.type == ScalarType::f64) {
    store_value(problem.to, row, col, load_value<double>(problem.from, row, col));
  } else {
    store_value(problem.to, row, col, load_value<float>(problem.from, row, col));
  }
}

// Bands of one row, so that a row in no group does not search them all.
MXKERNELS_INLINE BandSlots<> slots_of(const EpilogueProblem& problem) {
  return {problem.groups, problem.to.rows, /*height=*/1};
}

inline Index count(const EpilogueProblem& problem) {
  return slots_of(problem).count() * problem.to.cols;
}

template <class Real>
MXKERNELS_INLINE void apply_epilogue(const EpilogueProblem& problem, Index group, Index row,
                                     Index col) {
  const Epilogue epilogue = problem.epilogue.from_row_of_b(group * problem.from.cols);
  if (epilogue.is_gated()) {
    store_gated_result(epilogue, problem.to, row, col, load_value<Real>(problem.from, row, 2 * col),
                       load_value<Real>(problem.from, row, 2 * col + 1));
  } else {
    store_result(epilogue, problem.to, row, col, load_value<Real>(problem.from, row, col));
  }
}

MXKERNELS_INLINE void run(const EpilogueProblem& problem, Index item) {
  const BandSlots<> slots = slots_of(problem);
  const Place at = place_of(item, problem.to, slots.count(), problem.to.cols);
  slots.for_each_band(at.row, [&](const Band& band) MXKERNELS_INLINE_LAMBDA {
    if (problem.from.type == ScalarType::f64) {
      apply_epilogue<double>(problem, band.group, band.rows.begin, at.col);
    } else {
      apply_epilogue<float>(problem, band.group, band.rows.begin, at.col);
    }
  });
}

// A weighted sum takes a few columns at a time, which are one load from each row.
inline constexpr int combined_cols = 4;

inline Index count(const CombineProblem& problem) {
  return problem.to.rows * ceil_div(problem.to.cols, combined_cols);
}

template <class Real>
MXKERNELS_INLINE void combine(const CombineProblem& problem, Index token, Index first_col) {
  struct __attribute__((may_alias, aligned(16))) Run {
    Real values[combined_cols];
  };
  const Real* const products = static_cast<const Real*>(problem.from.data) + first_col;
  Run sums{};
  for (Index choice = 0; choice < problem.weights.cols; ++choice) {
    const Index row = problem.rows[token * problem.weights.cols + choice];
    if (row < 0) continue;
    const Real weight = load_value<Real>(problem.weights, token, choice);
    const Run terms = *reinterpret_cast<const Run*>(products + row * problem.from.row_stride);
    for (int j = 0; j < combined_cols; ++j) sums.values[j] += weight * terms.values[j];
  }
  for (int j = 0; j < combined_cols; ++j) {
    if (first_col + j < problem.to.cols)
      store_value(problem.to, token, first_col + j, sums.values[j]);
  }
}

MXKERNELS_INLINE void run(const CombineProblem& problem, Index item) {
  const Place at = place_of(item, problem.to, ceil_div(problem.to.cols, combined_cols));
  if (problem.from.type == ScalarType::f64) {
    combine<double>(problem, at.row, at.col * combined_cols);
  } else {
    combine<float>(problem, at.row, at.col * combined_cols);
  }
}

inline Index count(const RebaseProblem& problem) { return problem.from.count + 1; }

MXKERNELS_INLINE void run(const RebaseProblem& problem, Index item) {
  const Index offset = problem.from.clamped_offset(item, problem.rows.end);
  problem.to[item] = larger<Index>(offset - problem.rows.begin, 0);
}

inline constexpr Index zero_run_bytes = 16;

inline Index count(const ZeroProblem& problem) { return ceil_div(problem.bytes, zero_run_bytes); }

MXKERNELS_INLINE void run(const ZeroProblem& problem, Index item) {
  std::uint8_t* const first = problem.to + item * zero_run_bytes;
  const Index left = problem.bytes - item * zero_run_bytes;
  if (left >= zero_run_bytes) {
    for (Index at = 0; at < zero_run_bytes; ++at) first[at] = 0;  // a fixed length makes one store
  } else {
    for (Index at = 0; at < left; ++at) first[at] = 0;
  }
}

}  // namespace MXKernels::detail::portable
