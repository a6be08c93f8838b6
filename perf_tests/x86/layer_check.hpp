// The check that comes before a layer is timed.
#pragma once

#include <cmath>
#include <stdexcept>

#include "common/workload.hpp"

namespace MXKernels::perf {

inline Kokkos::View<bfloat16*, Exec::memory_space> random_bias(std::int64_t length) {
  return Kokkos::subview(random_normal(1, length, 3), 0, Kokkos::ALL);
}

// Calls function(these rows of the workload's A, as the kind of operand that it is).
template <class Function>
void with_rows_of_a(const Workload& workload, std::pair<std::int64_t, std::int64_t> rows,
                    const Function& function) {
  if (workload.kind == KindOfA::prequantized) {
    return std::visit([&](const auto& all) { function(slice(all, rows)); }, workload.quantized_a);
  }
  const RowMajor<bfloat16> a = Kokkos::subview(workload.a, rows, Kokkos::ALL);
  if (workload.kind == KindOfA::quantized) return with_quantized(workload, a, function);
  function(a);
}

// Throws unless a row of `c` is the one row of `expected`, within that share of its norm.
template <class T, class Expected>
void check_near(const RowMajor<T>& c, std::int64_t row, const RowMajor<Expected>& expected,
                double tolerance) {
  double error = 0;
  double norm = 0;
  for (std::size_t j = 0; j < expected.size(); ++j) {
    const double value = expected(0, j);
    error = std::hypot(error, c(row, j) - value);
    norm = std::hypot(norm, value);
  }
  if (!(error <= tolerance * norm)) {
    throw std::runtime_error("C is wrong in row " + std::to_string(row));
  }
}

// Throws unless a row of `c` is what `reference` makes of that row of A, `b` and the epilogue.
inline void check_row(const Workload& workload, std::int64_t row, const Matrix<mxfp4>& b,
                      const RowMajor<bfloat16>& c, GemmOptions options) {
  const RowMajor<float> expected("expected", 1, c.extent(1));
  options.kernel = "reference";
  with_rows_of_a(workload, {row, row + 1},
                 [&](const auto& a) { gemm(Exec{}, a, b, expected, options); });
  check_near(c, row, expected, 0x1p-7);  // twice the rounding to bfloat16
}

}  // namespace MXKernels::perf
