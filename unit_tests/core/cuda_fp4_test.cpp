// The element codecs against NVIDIA's, which needs the CUDA toolkit's headers but no GPU.
#include <gtest/gtest.h>

#include <cmath>

#include "MXKernels/format/codec.hpp"
#include "backends/reference/codec.hpp"

#if __has_include(<cuda_fp4.h>)
#include <cuda_fp4.h>
#endif

namespace MXKernels::detail {
namespace {

#if __has_include(<cuda_fp4.h>)
std::uint32_t nvidias_code(double value, int scale) {
  return __nv_cvt_double_to_fp4(std::ldexp(value, scale_bias - scale), __NV_E2M1, cudaRoundNearest);
}

TEST(CudaFp4, EncodesEveryBfloat16AtEveryScaleThatCanHoldIt) {
  for (std::uint32_t bits = 0; bits < 0x10000; ++bits) {
    const float value = bfloat16::from_bits(bits);
    if (!std::isfinite(value)) continue;
    // From the scale that `floor` gives a block whose largest it is, until it has long rounded to
    // 0.
    const int least = scale_for<float>((bits & 0x7FFFU) << 16, ScaleRule::floor);
    for (int scale = least; scale < nan_scale; scale += scale < least + 8 ? 1 : 41) {
      ASSERT_EQ(encode_element<float>(bits << 16, scale), nvidias_code(value, scale))
          << value << " at scale " << scale;
    }
  }
}

TEST(CudaFp4, RoundsDoublesOnceBesideEveryTie) {
  for (const double tie : {.25, .75, 1.25, 1.75, 2.5, 3.5, 5., -.25, -1.75, -5.}) {
    for (const double value : {std::nextafter(tie, -9), tie, std::nextafter(tie, 9)}) {
      const std::uint32_t wanted = nvidias_code(value, scale_bias);
      EXPECT_EQ(encode_element<double>(bit_cast<std::uint64_t>(value), scale_bias), wanted)
          << value;
      EXPECT_EQ(reference::encode({value, 6}, ScaleRule::even).codes.code(0), wanted) << value;
    }
  }
}

TEST(CudaFp4, DecodesEveryCode) {
  for (std::uint32_t code = 0; code < 16; ++code) {
    const float wanted = __half2float(__nv_cvt_fp4_to_halfraw(code, __NV_E2M1));
    EXPECT_EQ(bit_cast<std::uint32_t>(decode_element<float>(code, scale_bias)),
              bit_cast<std::uint32_t>(wanted));
  }
}
#else
TEST(CudaFp4, NeedsItsHeader) {
  GTEST_SKIP() << "cuda_fp4.h, of CUDA 12.8 or later, was not found";
}
#endif

}  // namespace
}  // namespace MXKernels::detail
