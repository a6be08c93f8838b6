// Making, wrapping, packing and copying matrices.
#include "fixture.hpp"

namespace MXKernels::test {
namespace {

using HostMatrix = Matrix<mxfp4, Kokkos::HostSpace>;

static_assert(std::is_convertible_v<Quantized, ConstMatrix<mxfp4, Space>>);
static_assert(!std::is_constructible_v<Quantized, ConstMatrix<mxfp4, Space>>);
static_assert(std::is_same_v<decltype(Quantized().elements()), Right<fp4x2>>);
static_assert(std::is_same_v<decltype(ConstMatrix<mxfp4, Space>().scales()), Right<const e8m0>>);
static_assert(std::is_same_v<decltype(pack(Exec{}, ConstMatrix<mxfp4, Space>())), Quantized>);

std::vector<std::size_t> extents_of(const Quantized& matrix) {
  return {matrix.elements().extent(0), matrix.elements().extent(1), matrix.scales().extent(0),
          matrix.scales().extent(1)};
}

testing::AssertionResult holds(const ConstMatrix<mxfp4, Space>& matrix, const Table& original) {
  return same_values(values_of(matrix), round_trip(original), ScalarType::f32);
}

TEST_F(Api, MatrixHasTheDocumentedExtentsAndStartsAsZeros) {
  const Quantized plain(Exec{}, "plain", 33, 70);
  EXPECT_THAT(extents_of(plain), testing::ElementsAre(33, 48, 33, 3));
  EXPECT_EQ(plain.rows(), 33);
  EXPECT_EQ(plain.cols(), 70);
  EXPECT_EQ(plain.layout(), Layout{});
  EXPECT_THAT(extents_of(Quantized(Exec{}, "aiter", 33, 70, aiter)),
              testing::ElementsAre(48, 64, 256, 8));
  for (const Layout layout : {Layout{}, aiter, native}) {
    quantized_matrix(Table(33, 70, 5), layout);  // leaves other bytes for the allocator to reuse
    EXPECT_TRUE(holds(Quantized(Exec{}, "zeros", 33, 70, layout), Table(33, 70)));
  }
}

TEST_F(Api, MatrixWrapsViewsWithoutACopy) {
  const Table table = normal_table(5, 70, 1);
  const Right<fp4x2> wide_elements("elements", 7, 61);
  const Right<e8m0> wide_scales("scales", 5, 9);
  const auto elements = Kokkos::subview(wide_elements, Kokkos::ALL, std::pair(3, 55));
  const auto scales = Kokkos::subview(wide_scales, Kokkos::ALL, std::pair(1, 4));
  const Quantized wrapped(elements, scales, 5, 70);
  EXPECT_EQ(wrapped.elements().data(), elements.data());
  const auto values = view_of<Right<float>>(table);
  quantize(Exec{}, values, wrapped);

  using Unmanaged = Kokkos::View<const e8m0**, Kokkos::LayoutRight, Space, Kokkos::MemoryUnmanaged>;
  EXPECT_TRUE(holds({elements, Unmanaged(scales), 5, 70}, table));

  const Quantized dense(Exec{}, "dense", 5, 70);
  deep_copy(dense, wrapped);
  EXPECT_TRUE(holds(dense, table));

  // Strided Views cross between memory spaces too.
  const Quantized back(Exec{}, "back", 5, 70);
  deep_copy(back, create_mirror_and_copy(Kokkos::HostSpace{}, wrapped));
  EXPECT_TRUE(holds(back, table));
}

TEST_F(Api, AiterScalesNeedOnlyAMultipleOf32Rows) {
  const Table table = normal_table(33, 70, 1);
  const Quantized wrapped(Right<fp4x2>("elements", 48, 64), Right<e8m0>("scales", 64, 8), 33, 70,
                          aiter);
  deep_copy(wrapped, quantized_matrix(table, aiter));
  EXPECT_TRUE(holds(wrapped, table));
}

TEST_F(Api, PackReturnsAFreshMatrix) {
  const Table table = normal_table(37, 100, 1);
  const Quantized packed = pack(Exec{}, quantized_matrix(table));
  const Quantized again = pack(Exec{}, packed);
  EXPECT_EQ(packed.layout(), native);
  EXPECT_NE(again.elements().data(), packed.elements().data());
  EXPECT_NE(again.scales().data(), packed.scales().data());

  const Table other = normal_table(37, 100, 2);
  const Quantized replacement = quantized_matrix(other, aiter);
  repack(Exec{}, replacement, again);
  EXPECT_TRUE(holds(again, other));
  EXPECT_TRUE(holds(packed, table));
}

TEST_F(Api, APackedMatrixIsReadRightlyInAnotherSpace) {
  const Kokkos::DefaultHostExecutionSpace host;
  const Table table = normal_table(37, 100, 1);
  const Quantized packed = quantized_matrix(table, native);
  const HostMatrix mirror = create_mirror_and_copy(host, packed);
  EXPECT_NE(static_cast<void*>(mirror.elements().data()), packed.elements().data());

  const HostMatrix repacked = pack(host, mirror);
  EXPECT_TRUE(holds(create_mirror_and_copy(Space{}, repacked), table));

  const HostMatrix by_hand(Exec{}, "by hand", 37, 100, packed.layout());
  deep_copy(Exec{}, by_hand, packed);
  EXPECT_TRUE(holds(create_mirror_and_copy(Space{}, by_hand), table));
}

TEST_F(Api, DeepCopyChangesLayoutWithinASpace) {
  const Table table = normal_table(20, 64, 1);
  const Quantized to(Exec{}, "to", 20, 64, aiter);
  deep_copy(to, quantized_matrix(table));
  deep_copy(to, to);
  EXPECT_TRUE(holds(to, table));
}

TEST_F(Api, EmptyMatricesPassThroughEveryCall) {
  for (const auto& [rows, cols] : {std::pair{0, 0}, {0, 40}, {3, 0}}) {
    for (const Layout layout : {Layout{}, aiter}) {
      const Quantized packed = pack(Exec{}, quantized_matrix(Table(rows, cols), layout));
      EXPECT_TRUE(holds(create_mirror_and_copy(Space{}, packed), Table(rows, cols)));
    }
  }
  EXPECT_EQ(pack(Exec{}, Quantized()).rows(), 0);
}

}  // namespace
}  // namespace MXKernels::test
