// The formats beyond mxfp4, alone and in mixed products.
#include <cmath>
#include <span>

#include "fixture.hpp"

namespace MXKernels::test {
namespace {

constexpr auto other_formats = std::span(all_formats).subspan(1);

// A block's values, and its scale and codes. What is not listed is 0.
struct WorkedBlock {
  Format format;
  ScaleRule rule;
  std::vector<double> values;
  int scale;
  std::vector<std::uint32_t> codes;
};

TEST_P(Contract, FormatsRoundSaturateAndScaleAsSpecified) {
  using enum Format;
  using enum ScaleRule;
  const WorkedBlock cases[] = {
      {mxfp6, floor, {7.9, -7.5, .0625, .1875, -0.0}, 127, {0x1F, 0x3F, 0, 2, 0x20}},
      {mxfp6, even, {7.75}, 128, {0x18}},
      {mxfp6, ratio_ceil, {7.5}, 127, {0x1F}},
      {mxfp6_e3m2, floor, {31, .03125, -.09375}, 127, {0x1F, 0, 0x22}},
      {mxfp6_e3m2, ratio_ceil, {28.125}, 128, {0x1B}},
      {mxfp8, floor, {510, -464, 0x1p-10, 0x3p-10}, 127, {0x7E, 0xFE, 0, 2}},
      {mxfp8, even, {494}, 127, {0x7E}},
      {mxfp8, ratio_ceil, {450, 1}, 128, {0x76, 0x30}},
      {mxfp8, floor, {0x1p-130, -0x1p-133}, 0, {0x20, 0x88}},
      {mxfp8_e5m2, floor, {65280, -0x1p-16, 0x1p-17}, 127, {0x7B, 0x81, 0}},
      {mxfp8_e5m2, ceil, {1, 2, inf}, 255, {}},
      {mxint8, floor, {255 / 128., -255 / 128., -1 / 128., -3 / 128.}, 127, {127, 0x81, 0, 0xFE}},
      {mxint8, even, {255 / 128., -1}, 128, {64, 0xE0}},
      {mxint8, ratio_ceil, {127 / 64.}, 127, {127}},
      {mxint8, ratio_ceil, {-0x1.FEp127}, 254, {0x81}},
      // With emax = 0, a subnormal float decides between the two least scales.
      {mxint8, ceil, {0x1p-127, 0x1p-133}, 0, {64, 1}},
      {mxint8, ceil, {0x1.8p-127}, 1, {48}},
      {mxint8, even, {0x1.FCp-127}, 0, {127}},
  };
  for (const auto& [format, rule, listed, scale, codes] : cases) {
    Table values(1, block_size);
    std::ranges::copy(listed, values.values.begin());
    BlockTable expected(1, block_size, format);
    expected(0, 0).scale = static_cast<std::uint8_t>(scale);
    for (int j = 0; j < std::ssize(codes); ++j) expected(0, 0).codes.put_code(j, codes[j]);
    EXPECT_TRUE(same_blocks(quantize_table(values, rule, format), expected)) << listed[0];
    for (const ScalarType type : wide_types)
      expect_quantize(values, {.type = type}, {}, rule, expected);
  }
}

TEST_P(Contract, FormatsQuantizeEveryBfloat16UnderEveryRule) {
  // With the wider step, a block spans 32 binades and so meets E5M2's subnormals.
  const Table values(128, 1024, [](Index row, Index col) {
    const Index step = row < 64 ? 17 : 131;
    return bfloat16::from_bits(static_cast<std::uint16_t>((row * 1024 + col) * step));
  });
  for (const Format format : other_formats) {
    for (const ScaleRule rule : all_rules) {
      expect_quantize(values, {}, {}, rule, quantize_table(values, rule, format));
    }
  }
}

TEST_P(Contract, FormatsQuantizeFloatsAndDoublesWithoutRoundingThemFirst) {
  for (const auto& [type, nudge] :
       {std::pair{ScalarType::f32, 0x1p-22}, {ScalarType::f64, 0x1p-50}}) {
    // Every tie and every threshold of a rule is a bfloat16.
    Table values = wide_table(24, 256, 8, 5);
    for (std::size_t i = 0; i < values.values.size(); ++i) {
      values.values[i] = rounded(type, values.values[i] * (i % 2 == 0 ? 1 + nudge : 1 - nudge));
    }
    for (const Format format : other_formats) {
      for (const ScaleRule rule : all_rules) {
        expect_quantize(values, {.type = type}, {}, rule, quantize_table(values, rule, format));
      }
    }
  }
}

TEST_P(Contract, FormatsDequantizeEveryCodeAtEveryScale) {
  for (const Format format : other_formats) {
    BlockTable blocks(256, 256, format);
    for (std::uint32_t i = 0; i < 256 * 256; ++i) {
      UnpackedBlock& block = blocks.blocks[i / block_size];
      block.scale = static_cast<std::uint8_t>(i / 256);
      block.codes.put_code(static_cast<int>(i % block_size),
                           i % (1U << element_format(format).bits));
    }
    for (const ScalarType type : all_types) {
      expect_dequantize(blocks, {}, {.type = type}, dequantize_table(blocks));
    }
  }
}

TEST_P(Contract, FormatsConvertRaggedShapesBetweenAllLayouts) {
  const Table values = wide_table(35, 328, 20, 1);
  for (const Format format : other_formats) {
    const BlockTable blocks = quantize_table(values, ScaleRule::ratio_ceil, format);
    for (const PackedForm& packed : packed_forms()) {
      for (const DenseForm& dense :
           {DenseForm{}, {.type = ScalarType::f32, .order = Order::left}}) {
        expect_quantize(values, dense, packed, ScaleRule::ratio_ceil, blocks);
        expect_dequantize(blocks, packed, dense, dequantize_table(blocks));
      }
      expect_repack(blocks, packed, packed_as(Packing::aiter));
      expect_repack(blocks, packed, {});
    }
  }
}

// Each block has a scale of its own, so that an order of k which both operands share cannot hide.
GemmCase mixed_case(Format a, Format b, Index m, Index n, Index k) {
  return {.a = wide_table(m, k, 3, 1),
          .b = quantize_table(wide_table(n, k, 3, 2), ScaleRule::ratio_ceil, b),
          .rule = ScaleRule::ratio_ceil,
          .a_format = a};
}

TEST_P(Contract, EveryPairOfFormats) {
  const PackedForm native = packed_as(target().native());
  const DenseForm floats{.type = ScalarType::f32};
  for (const Format b : all_formats) {
    for (const Format a : all_formats) {
      if (a == Format::mxfp4 && b == Format::mxfp4) continue;
      expect_gemm(
          mixed_case(a, b, 5, 24, 296),
          {{.b = native, .c = floats},
           {.kind = OperandKind::prequantized, .a_packed = native, .b = native, .c = floats}});
    }
    expect_gemm(mixed_case(b, b, 5, 24, 296), {{.kind = OperandKind::weight_only, .b = native}});
  }
}

TEST_P(Contract, EveryFormatOfAWithGroupsAndAnEpilogue) {
  for (const Format a : other_formats) {
    GemmCase test = mixed_case(a, Format::mxfp4, 37, 3 * 32, 160);
    test.offsets = {1, 20, 20, 37};
    test.bias = normal_table(1, test.b.rows, 3);
    test.epilogue = {.alpha = 0x1p-6F, .activation = Activation::swiglu};
    expect_gemm(test, {one_form_of_each_kind()[0], one_form_of_each_kind()[1]});
  }
}

TEST_P(Contract, EveryFormatOfAReachesATunedKernel) {
  for (const Format a : all_formats) {
    expect_tuned_choice(mixed_case(a, Format::mxfp4, 20, 72, 256), one_form_of_each_kind());
  }
}

}  // namespace
}  // namespace MXKernels::test
