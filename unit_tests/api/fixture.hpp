// For tests that call the public templates, on the default execution space.
#pragma once

#include <gmock/gmock.h>

#include <MXKernels.hpp>
#include <stdexcept>

#include "support/compare.hpp"
#include "support/kokkos_runtime.hpp"

namespace MXKernels::test {

using Exec = Kokkos::DefaultExecutionSpace;
using Space = Exec::memory_space;
template <class Scalar>
using Right = Kokkos::View<Scalar**, Kokkos::LayoutRight, Space>;
using Quantized = Matrix<mxfp4, Space>;

inline constexpr Layout aiter{ElementLayout::aiter, ScaleLayout::aiter};
inline constexpr Layout native{ElementLayout::native, ScaleLayout::native};

class Api : public testing::Test {
 protected:
  void SetUp() override {
    if (!start_kokkos()) GTEST_SKIP() << "this machine has no " << Exec::name() << " device";
  }
};

// These wait for all work, before and after.
void write_record(const DenseOutput& to, const Table& table);
Table read_record(const DenseInput& from);
Quantized quantized_matrix(const Table& table, Layout layout = {});
Table values_of(const ConstMatrix<mxfp4, Space>& matrix);

template <class View>
void write(const View& view, const Table& table) {
  write_record(dense_record<Exec, void>(view), table);
}

template <class View>
Table read(const View& view) {
  return read_record(dense_record<Exec, const void>(view));
}

template <class View>
View view_of(const Table& table) {
  const View view("view", table.rows, table.cols);
  write(view, table);
  return view;
}

inline Table round_trip(const Table& table, ScaleRule rule = ScaleRule::even) {
  return dequantize_table(quantize_table(table, rule));
}

// Matches a callable that throws std::invalid_argument with all these words in its message.
template <class... Words>
auto is_refused(const Words&... words) {
  return testing::ThrowsMessage<std::invalid_argument>(
      testing::AllOf(testing::StartsWith("MXKernels::"), testing::HasSubstr(words)...));
}

}  // namespace MXKernels::test
