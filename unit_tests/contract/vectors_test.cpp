// Bytes and products that other libraries gave. No digest comes from our code. Those for MXFP4 are
// of what aiter's PyTorch reference code, at commit e4048607, made of these inputs:
// per_1x32_f4_quant with the rule Even, shuffle_weight, shuffle_scale, and the product of its
// dequantised operands in float64. Those for the other formats are from torchao 0.15's to_mx.
#include "support/vectors.hpp"

#include "fixture.hpp"

namespace MXKernels::test {
namespace {

struct ProductDigests {
  std::uint64_t a;  // row-major elements, then scales
  std::uint64_t b;
  // B's elements, B's scales, then A's scales, with 0xFF for padding and up to a multiple of 32
  // rows.
  std::uint64_t shuffled;
  std::uint64_t c = 0;  // as floats, or 0 if the sums round
};

class Vectors : public Contract {
 protected:
  // The digest vouches for the reference's blocks, and those then name any byte that a kernel
  // misses.
  BlockTable expect_blocks(const Table& values, std::uint64_t expected) {
    BlockTable blocks = quantize_table(values);
    const HostPacked plain(blocks, packed_as(Packing::row_major));
    EXPECT_EQ(digest({element_footprint(plain.input()), scale_footprint(plain.input())}), expected);
    for (const Packing packing : {Packing::row_major, Packing::aiter}) {
      expect_quantize(values, {}, packed_as(packing), ScaleRule::even, blocks);
    }
    return blocks;
  }

  void expect_products(const Table& a, const Table& b, const ProductDigests& expected) {
    const GemmCase test{.a = a, .b = expect_blocks(b, expected.b)};

    // The kernels below are thus given aiter's very bytes.
    const HostPacked shuffled_a(expect_blocks(a, expected.a), packed_as(Packing::aiter));
    const HostPacked shuffled_b(test.b, packed_as(Packing::aiter));
    EXPECT_EQ(digest({element_footprint(shuffled_b.input()), scale_footprint(shuffled_b.input()),
                      scale_footprint(shuffled_a.input())}),
              expected.shuffled);

    const Product product = model_product(test, OperandKind::quantized);
    if (expected.c != 0) {
      EXPECT_TRUE(product.is_exact());
      const HostDense c(product.values, {.type = ScalarType::f32});
      EXPECT_EQ(digest({footprint(c.input())}), expected.c);
    }
    expect_gemm(test, gemm_forms(OperandKind::quantized), product);
    expect_gemm(test, gemm_forms(OperandKind::prequantized), product);
  }

  void expect_bell_products(Index m, Index n, Index k, const ProductDigests& expected) {
    expect_products(bell_table(m, k, 1), bell_table(n, k, 2), expected);
  }
};

INSTANTIATE_TEST_SUITE_P(On, Vectors, testing::ValuesIn(targets()),
                         testing::PrintToStringParamName());

TEST_P(Vectors, TiesAndZeros) { expect_blocks(ties_and_zeros(), 0x729E07E61F2DCD5E); }

TEST_P(Vectors, EveryBfloat16Maximum) {
  expect_blocks(every_bfloat16_maximum(), 0x650E9F2D394A4ADF);
}

TEST_P(Vectors, Normal4x96x512) {
  expect_bell_products(
      4, 96, 512, {0x47CD97B2A8AC77A8, 0xA8F2300B5E84C2EC, 0xE0E2EFC90623F640, 0x7AA03F7644C8B219});
}

TEST_P(Vectors, Normal33x80x320) {
  expect_bell_products(
      33, 80, 320,
      {0x384B57449D1071E8, 0xFEA2371EB908E720, 0x407B17549AE0035A, 0xB53D39E431FB69AB});
}

TEST_P(Vectors, Normal8x64x2880) {
  expect_bell_products(
      8, 64, 2880,
      {0x274743408BFFF76E, 0xF118A14760BB953A, 0xA7735C142C0B0998, 0xD9DF58FB72FC0569});
}

TEST_P(Vectors, Wide16x48x1536) {
  expect_products(spread_table(16, 1536, 1), spread_table(48, 1536, 2),
                  {0x1D5903188B5752DF, 0x55B27EC137B2B114, 0xA0CEE8836902EBBD});
}

TEST_P(Vectors, FloatFormatsUnderEachRule) {
  struct FormatDigests {
    Format format;
    std::uint64_t
        by_rule[std::size(all_rules)];  // of each block's codes, one a byte, and its scale
  };
  constexpr FormatDigests formats[] = {
      {Format::mxfp6,
       {0x09C1FA8491187A14, 0x800310281CD874BD, 0xD76113A6A36CD0CD, 0x6C9C80154512B633}},
      {Format::mxfp6_e3m2,
       {0xCCD9C2762E8708FB, 0x3B34227509D323C3, 0x0EC3C7C93DB79D88, 0x166F956F37AE75A6}},
      {Format::mxfp8,
       {0xD3769FD56BCD269F, 0x57565A3D9885A003, 0x3E860AA81188F304, 0xE7C53323937200FF}},
      {Format::mxfp8_e5m2,
       {0x3A76271C5924A847, 0x873CCA54F060DCFE, 0xE79BE29DD8A4C9D1, 0x8804816E82ED6214}}};

  // Each largest magnitude from 1 to 2, and then blocks of many scales.
  const Table maxima = every_bfloat16_maximum().part({0x3F80 / 4, 0x4000 / 4});
  const Table spread = spread_table(64, maxima.cols, 3);
  const Table values(maxima.rows + spread.rows, maxima.cols, [&](Index row, Index col) {
    return row < maxima.rows ? maxima(row, col) : spread(row - maxima.rows, col);
  });
  for (const auto& [format, by_rule] : formats) {
    for (std::size_t i = 0; i < std::size(all_rules); ++i) {
      const BlockTable blocks = quantize_table(values, all_rules[i], format);
      std::vector<std::uint8_t> bytes;
      for (const UnpackedBlock& block : blocks.blocks) {
        for (int j = 0; j < block_size; ++j) bytes.push_back(block.codes.code(j));
        bytes.push_back(block.scale);
      }
      EXPECT_EQ(digest({{bytes.data(), std::ssize(bytes), {}, {}}}), by_rule[i])
          << "format " << static_cast<int>(format) << ", rule " << i;
      expect_quantize(values, {}, packed_as(Packing::row_major), all_rules[i], blocks);
    }
  }
}

}  // namespace
}  // namespace MXKernels::test
