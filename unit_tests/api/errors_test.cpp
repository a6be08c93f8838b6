// Bad input is refused, by name and number, before anything is written.
#include "fixture.hpp"

namespace MXKernels::test {
namespace {

TEST_F(Api, GemmRefusesWrongShapesAndLeavesCAlone) {
  const Exec exec;
  const Quantized b(exec, "B", 5, 64);
  const auto c = view_of<Right<float>>(Table(3, 5, 7));
  EXPECT_THAT([&] { gemm(exec, Right<float>("A", 3, 63), b, c); },
              is_refused("A (3 x 63)", "B (5 x 64)", "columns"));
  EXPECT_THAT([&] { gemm(exec, Quantized(exec, "A", 4, 64), b, c); },
              is_refused("C (3 x 5) must be 4 x 5"));
  EXPECT_THAT([&] { gemm(exec, Right<float>("A", 3, 64), Quantized(exec, "B", 6, 64), c); },
              is_refused("C (3 x 5) must be 3 x 6"));
  EXPECT_THAT([&] { gemm(exec, Right<float>("A", 3, 64), b, c, {.kernel = "fastest"}); },
              is_refused("\"fastest\"", "portable"));
  EXPECT_THAT([&] { gemm(exec, Right<float>(static_cast<float*>(nullptr), 3, 64), b, c); },
              is_refused("A (3 x 64)", "null"));
  EXPECT_TRUE(same_values(read(c), Table(3, 5, 7), ScalarType::f32));
}

TEST_F(Api, GemmRefusesACThatOverlaps) {
  const Exec exec;
  const Quantized b(exec, "B", 4, 64);
  const Right<float> a("A", 4, 64);
  EXPECT_THAT([&] { gemm(exec, a, b, Kokkos::subview(a, Kokkos::ALL, std::pair(60, 64))); },
              is_refused("C (4 x 4) overlaps A (4 x 64)"));
  const Right<float> on_b(reinterpret_cast<float*>(b.elements().data()), 4, 4);
  EXPECT_THAT([&] { gemm(exec, a, b, on_b); }, is_refused("C (4 x 4) overlaps B"));

  const Right<float> memory("C", 4, 4);
  const Kokkos::View<float**, Kokkos::LayoutStride, Space> folded(memory.data(),
                                                                  Kokkos::LayoutStride(4, 2, 4, 1));
  EXPECT_THAT([&] { gemm(exec, a, b, folded); }, is_refused("overlaps itself", "2 and 1"));
}

TEST_F(Api, ConversionsRefuseWrongShapesAndOverlap) {
  const Exec exec;
  const Quantized matrix(exec, "matrix", 5, 64);
  const Right<float> view("view", 64, 5);
  EXPECT_THAT([&] { quantize(exec, view, matrix); },
              is_refused("quantize", "view (64 x 5)", "matrix (5 x 64)"));
  EXPECT_THAT([&] { dequantize(exec, matrix, view); }, is_refused("dequantize", "same shape"));
  const Quantized other(exec, "other", 5, 63);
  EXPECT_THAT([&] { repack(exec, matrix, other); }, is_refused("repack", "to (5 x 63)"));
  EXPECT_THAT([&] { deep_copy(other, matrix); }, is_refused("deep_copy", "to (5 x 63)"));
  EXPECT_THAT([&] { repack(exec, matrix, matrix); }, is_refused("overlaps"));
  EXPECT_THAT([&] { quantize(exec, Right<float>("view", 5, 64), matrix, ScaleRule{9}); },
              is_refused("rule", "9"));
}

TEST_F(Api, MatrixRefusesWhatItCannotHold) {
  const Right<fp4x2> elements("elements", 16, 32);
  const Right<e8m0> scales("scales", 32, 8);
  EXPECT_THAT([&] { return Quantized(elements, scales, 17, 64); },
              is_refused("elements is 16 x 32", "at least 17 x 32"));
  EXPECT_THAT([&] { return Quantized(elements, scales, 16, 65); }, is_refused("at least 16 x 48"));
  EXPECT_THAT([&] { return Quantized(elements, Right<e8m0>("scales", 16, 8), 16, 64, aiter); },
              is_refused("scales is 16 x 8", "at least 32 x 8"));
  EXPECT_THAT([&] { return Quantized(elements, scales, 16, 64, native); }, is_refused("native"));

  const Right<fp4x2> wide("wide", 16, 64);
  EXPECT_THAT([&] { return Quantized(wide, scales, 16, 64, aiter); }, is_refused("exactly 32"));
  const auto strided = Kokkos::subview(wide, Kokkos::ALL, std::pair(0, 32));
  EXPECT_THAT([&] { return Quantized(strided, scales, 16, 64, aiter); },
              is_refused("contiguous", "64"));

  EXPECT_THAT([] { return Quantized(Exec{}, "W", -1, 64); }, is_refused("negative", "-1"));
  EXPECT_THAT([] { return Quantized(Exec{}, "W", Index{1} << 40, Index{1} << 40); },
              is_refused("too large"));
  EXPECT_THAT([] { return Workspace(Exec{}, ~std::size_t{0}); }, is_refused("too large"));
}

TEST_F(Api, DeepCopyRefusesToChangeLayoutBetweenSpaces) {
  if (can_access<Exec, Kokkos::HostSpace>) GTEST_SKIP() << "there is only one memory space";
  const Matrix<mxfp4, Kokkos::HostSpace> host(Exec{}, "host", 5, 64);
  EXPECT_THAT([&] { deep_copy(host, Quantized(Exec{}, "device", 5, 64, aiter)); },
              is_refused("different layouts", "create_mirror_and_copy"));
}

#ifdef KOKKOS_ENABLE_SERIAL
TEST_F(Api, GemmRefusesAnotherSpacesWorkspace) {
  if (std::is_same_v<Exec, Kokkos::Serial>) GTEST_SKIP() << "there is only one execution space";
  const GemmOptions options{.workspace = Workspace(Kokkos::Serial{}, 64)};
  const Quantized b(Exec{}, "B", 5, 64);
  EXPECT_THAT([&] { gemm(Exec{}, b, b, Right<float>("C", 5, 5), options); },
              is_refused("workspace belongs to another instance", "Serial"));
}
#endif

}  // namespace
}  // namespace MXKernels::test
