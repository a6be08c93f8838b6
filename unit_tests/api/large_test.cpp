// More than 2^31 elements. It needs 6 GiB, so it has the CTest label "large".
#include "fixture.hpp"

namespace MXKernels::test {
namespace {

TEST_F(Api, DISABLED_OnlyTheLastOf65537RowsIsSet) {
  constexpr Index rows = 65537;
  constexpr Index cols = 32768;
  const Exec exec;
  const Table last = normal_table(1, cols, 1);
  const Table few = normal_table(4, cols, 2);
  const Right<bfloat16> huge("huge", rows, cols);
  const auto last_row = std::pair(rows - 1, rows);
  write(Kokkos::subview(huge, last_row, Kokkos::ALL), last);

  const Table products = multiply(round_trip(last), round_trip(few)).values;
  const Table expected(rows, 4,
                       [&](Index i, Index j) { return i + 1 == rows ? products(0, j) : 0; });
  const Product exact{.values = expected, .tolerance = Table(rows, 4)};
  const GemmOptions options{.workspace = Workspace(exec)};

  const Quantized small = quantized_matrix(few, aiter);
  const Right<float> c("C", rows, 4);
  gemm(exec, quantized<mxfp4>(huge), small, c, options);
  EXPECT_TRUE(keeps_contract(read(c), ScalarType::f32, exact)) << "as A";

  const Quantized weights(exec, "weights", rows, cols, aiter);
  quantize(exec, huge, weights);
  const Kokkos::View<float**, Kokkos::LayoutLeft, Space> transposed("C", 4, rows);
  gemm(exec, small, weights, transposed, options);
  EXPECT_TRUE(
      keeps_contract(read(Right<float>(transposed.data(), rows, 4)), ScalarType::f32, exact))
      << "as B";
}

TEST_F(Api, DISABLED_AMatrixOfMoreThan4GiBStartsAsZeros) {
  constexpr Index rows = 65537;
  const Quantized huge(Exec{}, "huge", rows, 131072);
  const Quantized last = slice(huge, {rows - 1, rows});
  EXPECT_TRUE(same_values(values_of(last), Table(1, huge.cols()), ScalarType::f32));
}

}  // namespace
}  // namespace MXKernels::test
