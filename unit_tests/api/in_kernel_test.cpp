// A Matrix inside the caller's own kernels: B(i, j) and team_gemv.
#include "fixture.hpp"

namespace MXKernels::test::in_kernel {
namespace {

using Teams = Kokkos::TeamPolicy<Exec>;
constexpr int vector_lanes = runs_on_host<Exec> ? 1 : 4;

template <class AnyMatrix>
Table elements_of(const AnyMatrix& matrix) {
  const Right<float> values("values", matrix.rows(), matrix.cols());
  Kokkos::parallel_for(
      Kokkos::RangePolicy<Exec>(0, matrix.rows()), KOKKOS_LAMBDA(Index i) {
        for (Index j = 0; j < matrix.cols(); ++j) values(i, j) = matrix(i, j);
      });
  return read(values);
}

template <class Tag>
void expect_elements(std::initializer_list<Layout> layouts) {
  const Table table = wide_table(35, 75, 20, 1);
  const auto view = view_of<Right<float>>(table);
  for (const Layout layout : layouts) {
    const Matrix<Tag, Space> matrix(Exec{}, "B", 35, 75, layout);
    quantize(Exec{}, view, matrix, ScaleRule::even);
    const Table expected = dequantize_table(quantize_table(table, ScaleRule::even, format_of<Tag>));
    EXPECT_TRUE(same_values(elements_of(matrix), expected, ScalarType::f32));
    EXPECT_EQ(create_mirror_and_copy(Kokkos::HostSpace{}, matrix)(34, 74), expected(34, 74));
  }
}

// For each row of x, middle = B * x and then back = B^T * middle, with no barrier between them.
template <class Scalar>
void there_and_back(const Quantized& b, const Right<Scalar>& x, const Right<Scalar>& middle,
                    const Right<double>& back) {
  Kokkos::parallel_for(
      Teams(x.extent_int(0), Kokkos::AUTO, vector_lanes),
      KOKKOS_LAMBDA(const Teams::member_type& team) {
        const int i = team.league_rank();
        const auto y = Kokkos::subview(middle, i, Kokkos::ALL);
        team_gemv(team, b, Kokkos::subview(x, i, Kokkos::ALL), y);
        team_gemv(team, transposed(b), y, Kokkos::subview(back, i, Kokkos::ALL));
      });
}

template <class Scalar>
void expect_products(const Table& values, Layout layout) {
  const Quantized b = quantized_matrix(normal_table(37, 150, 2), layout);
  const Table weights = values_of(b);
  const Right<Scalar> middle("middle", 3, 37);
  const Right<double> back("back", 3, 150);
  there_and_back(b, view_of<Right<Scalar>>(values), middle, back);

  Product forward = multiply(values, weights);
  if (std::is_same_v<Scalar, double>) {
    for (double& bound : forward.tolerance.values) bound *= 0x1p-29;
  }
  EXPECT_TRUE(keeps_contract(read(middle), scalar_type_of<Scalar>(), forward));
  const Table turned(150, 37, [&](Index i, Index j) { return weights(j, i); });
  EXPECT_TRUE(keeps_contract(read(back), ScalarType::f64, multiply(read(middle), turned)));
}

TEST_F(Api, AKernelReadsElementsInEveryLayoutAndWidth) {
  expect_elements<mxfp4>({Layout{}, aiter, native});
  expect_elements<mxfp6>({Layout{}, native});
  expect_elements<mxfp8>({Layout{}, aiter});
}

TEST_F(Api, TeamGemvMultipliesByBAndByItsTranspose) {
  Table values = normal_table(3, 150, 1);
  expect_products<bfloat16>(values, aiter);
  for (double& value : values.values) value *= 1 + 0x1p-30;
  expect_products<double>(values, native);
}

}  // namespace
}  // namespace MXKernels::test::in_kernel
