// Bytes and products that aiter gave.
#include "support/vectors.hpp"

#include <algorithm>

#include "fixture.hpp"

namespace MXKernels::test {
namespace {

class Vectors : public Contract {
 protected:
  void SetUp() override {
    if (!have_vectors()) GTEST_SKIP() << "MXKERNELS_VECTORS names no folder";
    Contract::SetUp();
  }

  void expect_blocks(const Table& values, const BlockTable& expected) {
    for (const Packing packing : {Packing::row_major, Packing::aiter}) {
      expect_quantize(values, {}, packed_as(packing), ScaleRule::even, expected);
    }
  }

  void expect_products(const std::string& stem, bool is_exact) {
    const VectorFile file(stem);
    const BlockTable a = file.blocks("a_q", "a_scale");
    const GemmCase test{.a = file.table("a"), .b = file.blocks("b_q", "b_scale")};
    expect_blocks(test.a, a);
    expect_blocks(file.table("b"), test.b);

    // The kernels below are thus given aiter's very bytes.
    const HostPacked shuffled_a(a, packed_as(Packing::aiter));
    const HostPacked shuffled_b(test.b, packed_as(Packing::aiter));
    expect_prefix(element_footprint(shuffled_b.input()), file.bytes("b_shuffled"));
    expect_prefix(scale_footprint(shuffled_b.input()), file.bytes("b_scale_shuffled"));
    expect_prefix(scale_footprint(shuffled_a.input()), file.bytes("a_scale_shuffled"));

    Product expected = exactly(file.table("c"));
    if (!is_exact) expected.tolerance = model_product(test, OperandKind::quantized).tolerance;
    expect_gemm(test, gemm_forms(OperandKind::quantized), expected);
    expect_gemm(test, gemm_forms(OperandKind::prequantized), expected);
  }

 private:
  static void expect_prefix(const Footprint& ours, const std::vector<std::uint8_t>& theirs) {
    ASSERT_LE(ours.span(), std::ssize(theirs));
    const auto* bytes = static_cast<const std::uint8_t*>(ours.data);
    EXPECT_TRUE(std::equal(bytes, bytes + ours.span(), theirs.begin()));
  }
};

INSTANTIATE_TEST_SUITE_P(On, Vectors, testing::ValuesIn(targets()),
                         testing::PrintToStringParamName());

TEST_P(Vectors, TiesAndZeros) {
  const VectorFile file("quantize_ties_and_zeros");
  expect_blocks(file.table("x"), file.blocks("q", "scale"));
}

TEST_P(Vectors, EveryBfloat16Maximum) {
  const VectorFile file("quantize_every_bf16_maximum");
  expect_blocks(file.table("x"), file.blocks("q", "scale"));
}

TEST_P(Vectors, Normal4x96x512) { expect_products("gemm_normal_4x96x512", true); }
TEST_P(Vectors, Normal33x80x320) { expect_products("gemm_normal_33x80x320", true); }
TEST_P(Vectors, Normal8x64x2880) { expect_products("gemm_normal_8x64x2880", true); }
TEST_P(Vectors, Wide16x48x1536) { expect_products("gemm_wide_16x48x1536", false); }

}  // namespace
}  // namespace MXKernels::test
