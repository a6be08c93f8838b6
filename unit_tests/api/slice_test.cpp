// A slice is its part of the matrix, to read and to write, and no more.
#include "fixture.hpp"

namespace MXKernels::test::slices {
namespace {

constexpr Index rows = 100;
constexpr Index cols = 300;

Table window(const Table& table, Interval down, Interval across) {
  return {down.size(), across.size(),
          [&](Index i, Index j) { return table(down.begin + i, across.begin + j); }};
}

void expect_slice(Layout layout, Interval down, Interval across) {
  SCOPED_TRACE(testing::Message() << "from (" << down.begin << ", " << across.begin << ")");
  const Exec exec;
  Table values = round_trip(normal_table(rows, cols, 1));
  const Quantized whole = quantized_matrix(values, layout);
  const Quantized part = slice(whole, {down.begin, down.end}, {across.begin, across.end});
  EXPECT_EQ(part.layout(), layout);
  EXPECT_EQ(part.elements().label(), whole.elements().label());  // it shares the ownership
  const Table expected = window(values, down, across);
  EXPECT_TRUE(same_values(values_of(part), expected, ScalarType::f32));

  const Right<float> c("C", down.size(), down.size());
  const Workspace workspace(exec, 1 << 22);
  for (const KernelInfo& kernel : gemm_kernels(exec, part, part, c, {.workspace = workspace})) {
    gemm(exec, part, part, c, {.workspace = workspace, .kernel = kernel.name});
    EXPECT_TRUE(keeps_contract(read(c), ScalarType::f32, multiply(expected, expected)))
        << kernel.name;
  }

  const auto expect_only_the_slice = [&](double value) {
    for (Index i = down.begin; i < down.end; ++i)
      std::fill_n(&values(i, across.begin), across.size(), value);
    EXPECT_TRUE(same_values(values_of(whole), values, ScalarType::f32));
  };
  quantize(exec, view_of<Right<bfloat16>>(Table(down.size(), across.size(), 3)), part);
  expect_only_the_slice(3);
  deep_copy(part,
            create_mirror_and_copy(Kokkos::HostSpace{},
                                   quantized_matrix(Table(down.size(), across.size(), 4), layout)));
  expect_only_the_slice(4);
}

TEST_F(Api, RowMajorSlicesByAnyRowsAndWholeBlocks) {
  expect_slice({}, {7, 8}, {32, 96});
  expect_slice({}, {3, 70}, {96, cols});
}

TEST_F(Api, TiledLayoutsSliceByWholeTilesOfRows) {
  for (const Layout layout : {aiter, native}) {
    expect_slice(layout, {32, 64}, {0, cols});
    expect_slice(layout, {64, rows}, {0, cols});
  }
  expect_slice({.elements = ElementLayout::aiter}, {16, 48}, {0, cols});
}

TEST_F(Api, SliceTakesPairsAllAndEmptyRanges) {
  const ConstMatrix<mxfp4, Space> whole = Quantized(Exec{}, "whole", rows, cols);
  const auto part =
      slice(slice(whole, std::pair(10, 30)), Kokkos::ALL, Kokkos::pair<std::size_t, int>(64, 96));
  static_assert(std::is_same_v<decltype(part), decltype(whole)>);
  EXPECT_EQ(part.rows(), 20);
  EXPECT_EQ(part.cols(), 32);
  EXPECT_EQ(part.scales().data(), whole.scales().data() + 10 * 10 + 2);

  const Quantized none = slice(Quantized(Exec{}, "tiled", rows, cols, aiter), {rows, rows});
  EXPECT_EQ(values_of(none).cols, cols);
  EXPECT_EQ(values_of(slice(whole, Kokkos::ALL, {cols, cols})).rows, rows);
}

TEST_F(Api, SliceNamesTheAlignmentThatItNeeds) {
  const auto cut = [](Layout layout, std::pair<int, int> down, std::pair<int, int> across) {
    return [=] { return slice(Quantized(Exec{}, "W", rows, cols, layout), down, across); };
  };
  EXPECT_THAT(cut({}, {0, 101}, {0, 32}), is_refused("rows [0, 101)", "[0, 100)"));
  EXPECT_THAT(cut({}, {-1, 4}, {0, 32}), is_refused("rows [-1, 4)"));
  EXPECT_THAT(cut({}, {0, 4}, {64, 32}), is_refused("cols [64, 32)", "forwards"));
  EXPECT_THAT(cut({}, {0, 4}, {16, 64}), is_refused("cols [16, 64)", "multiples of 32"));
  EXPECT_THAT(cut({}, {0, 4}, {0, 40}), is_refused("cols [0, 40)", "multiples of 32"));
  EXPECT_THAT(cut({.elements = ElementLayout::aiter}, {8, 32}, {0, cols}),
              is_refused("multiples of 16"));
  for (const Layout layout : {aiter, native}) {
    EXPECT_THAT(cut(layout, {16, 64}, {0, cols}), is_refused("rows [16, 64)", "multiples of 32"));
    EXPECT_THAT(cut(layout, {0, 33}, {0, cols}), is_refused("multiples of 32"));
    EXPECT_THAT(cut(layout, {0, 32}, {0, 256}), is_refused("all 300", "row_major"));
  }
}

}  // namespace
}  // namespace MXKernels::test::slices
