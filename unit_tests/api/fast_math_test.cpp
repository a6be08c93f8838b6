// A caller built with -ffast-math, which also makes its threads flush subnormals to zero. All
// values go in and out as bits, since this file's own arithmetic cannot be trusted.
#include <bit>
#include <cfenv>

#include "fixture.hpp"

namespace MXKernels::test {
namespace {

using Host = Kokkos::DefaultHostExecutionSpace;
template <class Scalar>
using HostView = Kokkos::View<Scalar**, Kokkos::LayoutRight, Kokkos::HostSpace>;

// The float patterns below are all bfloat16 values too.
template <class Scalar>
Scalar from_bits(std::uint32_t bits) {
  return Scalar(std::bit_cast<float>(bits));
}

template <class Scalar>
std::uint32_t bits_of(Scalar value) {
  return std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

template <class Scalar>
void expect_contract() {
  const Host host;
  const HostView<Scalar> a("A", 4, 64);
  a(0, 0) = from_bits<Scalar>(0x00200000);  // 2^-128
  a(0, 1) = from_bits<Scalar>(0x80400000);  // -2^-127
  a(1, 5) = from_bits<Scalar>(0x7FC00000);  // NaN
  a(2, 5) = from_bits<Scalar>(0xFF800000);  // -Inf
  a(3, 0) = from_bits<Scalar>(0x80000000);  // -0
  a(3, 1) = from_bits<Scalar>(0x40C00000);  // 6

  const Matrix<mxfp4, Kokkos::HostSpace> matrix(host, "matrix", 4, 64);
  quantize(host, a, matrix);
  const auto first_bytes = [&](int row) {
    return std::pair<int, int>(matrix.scales()(row, 0).bits, matrix.elements()(row, 0).bits);
  };
  EXPECT_EQ(first_bytes(0), std::pair(0, 0xA1));
  EXPECT_EQ(first_bytes(1), std::pair(255, 0));
  EXPECT_EQ(first_bytes(2), std::pair(255, 0));
  EXPECT_EQ(first_bytes(3), std::pair(127, 0x78));

  const HostView<Scalar> back("back", 4, 64);
  dequantize(host, matrix, back);
  EXPECT_EQ(bits_of(back(0, 0)), 0x00200000U);
  EXPECT_EQ(bits_of(back(0, 1)), 0x80400000U);

  const Workspace workspace(host, 1 << 20);
  const HostView<Scalar> c("C", 4, 4);
  const auto is_nan = [](Scalar value) { return (bits_of(value) & 0x7FFFFFFFU) > 0x7F800000U; };
  for (const KernelInfo& kernel :
       gemm_kernels(host, quantized<mxfp4>(a), matrix, c, {.workspace = workspace})) {
    gemm(host, quantized<mxfp4>(a), matrix, c, {.workspace = workspace, .kernel = kernel.name});
    EXPECT_TRUE(is_nan(c(1, 3)) && is_nan(c(2, 3)) && is_nan(c(3, 1))) << kernel.name;
    EXPECT_EQ(bits_of(c(3, 3)), 0x42100000U) << kernel.name;  // 36
  }
}

// Each type of View takes another kernel.
template <class Scalar>
void expect_a_subnormal_rotation() {
  const HostView<Scalar> a("A", 1, 32);
  const HostView<float> turned("turned", 1, 32);
  a(0, 0) = from_bits<Scalar>(0x01000000);  // 2^-125
  hadamard(Host{}, a, turned, 32);
  EXPECT_EQ(bits_of(turned(0, 31)), 0x002D413DU);
}

TEST_F(Api, FastMathChangesNoBitOfARotation) {
  expect_a_subnormal_rotation<float>();
  expect_a_subnormal_rotation<double>();
}

TEST_F(Api, DirectedRoundingLeavesATailAtZero) {
  const Host host;
  const HostView<float> a("A", 1, 32);
  const Matrix<mxfp4, Kokkos::HostSpace> b(host, "B", 1, 32);
  const HostView<float> c("C", 1, 1);
  const Kokkos::View<float*, Kokkos::HostSpace> bias("bias", 1);
  bias(0) = -1e6F;
  GemmOptions options{.bias = bias, .activation = Activation::silu, .workspace = Workspace(host)};
  for (const KernelInfo& kernel : gemm_kernels(host, a, b, c, options)) {
    options.kernel = kernel.name;
    for (const int mode : {FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD}) {
      std::fesetround(mode);
      gemm(host, a, b, c, options);
      std::fesetround(FE_TONEAREST);
      EXPECT_EQ(bits_of(c(0, 0)) << 1, 0U) << kernel.name;
    }
  }
}

TEST_F(Api, FastMathChangesNoByteAndLosesNoNaN) {
  expect_contract<bfloat16>();
  expect_contract<float>();
  volatile std::uint32_t nan_that_rounds_up = 0x7FFFFFFF;
  EXPECT_EQ(from_bits<bfloat16>(nan_that_rounds_up).bits, 0x7FFF);
}

}  // namespace
}  // namespace MXKernels::test
