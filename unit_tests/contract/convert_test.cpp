// quantize, dequantize and repack.
#include <cfloat>
#include <cmath>
#include <initializer_list>

#include "fixture.hpp"

namespace MXKernels::test {
namespace {

// One block and the bytes that it must give. What is not listed is 0.
struct Literal {
  std::vector<double> values;
  int scale;
  std::vector<std::uint8_t> bytes;
};

// Repeats the literals over a matrix that is large enough for the tuned kernels.
std::pair<Table, BlockTable> spread(const std::vector<Literal>& literals) {
  Table values(17, 8 * block_size);
  BlockTable blocks(values.rows, values.cols);
  for (std::size_t i = 0; i < blocks.blocks.size(); ++i) {
    const Literal& literal = literals[i % literals.size()];
    std::copy(literal.values.begin(), literal.values.end(), &values.values[i * block_size]);
    blocks.blocks[i].scale = static_cast<std::uint8_t>(literal.scale);
    for (std::size_t j = 0; j < literal.bytes.size(); ++j) {
      blocks.blocks[i].codes.put_code(static_cast<int>(2 * j), literal.bytes[j] % 16);
      blocks.blocks[i].codes.put_code(static_cast<int>(2 * j + 1), literal.bytes[j] / 16);
    }
  }
  return {values, blocks};
}

TEST_P(Contract, QuantizesTheValuesThatBrokeOthers) {
  const auto [values, expected] = spread({
      {{.25, .75, 1.25, 1.75, 2.5, 3.5, 5, 6}, 127, {0x20, 0x42, 0x64, 0x76}},
      {{-.25, -.75, -1.25, -1.75, -2.5, -3.5, -5, -6}, 127, {0xA8, 0xCA, 0xEC, 0xFE}},
      {{.5, 6}, 127, {0x71}},
      {{}, 0, {}},
      {{-0.0, 0, 0, -0.0}, 0, {0x08, 0x80}},
      {{0x1p-128, 0x1p-127, 0x1p-129, 0x3p-129}, 0, {0x21, 0x20}},  // subnormal
      {{0x1p-133, -0x1p-133}, 0, {0x80}},
      {{0x1.Cp127, 0x1p125}, 253, {0x16}},
      {{1, nan, -2}, 255, {}},
      {{1, -2, inf}, 255, {}},
      {{-inf}, 255, {}},
  });
  for (const ScalarType type : wide_types) {
    for (const PackedForm& to : packed_forms()) {
      expect_quantize(values, {.type = type}, to, ScaleRule::even, expected);
    }
  }
}

TEST_P(Contract, QuantizesFloatsWithoutRoundingThemFirst) {
  const auto [values, expected] = spread({
      {{std::nextafter(.25F, 1.F), 6}, 127, {0x71}},
      {{std::nextafter(.75F, 0.F), 6}, 127, {0x71}},
      {{std::nextafter(5.F, 6.F), std::nextafter(7.F, 0.F)}, 127, {0x77}},
      {{FLT_MAX, -FLT_MAX}, 253, {0xE6}},
      {{0x1p-129 + 0x1p-149, -0x1p-149}, 0, {0x81}},
  });
  for (const DenseForm& from : dense_forms(ScalarType::f32)) {
    expect_quantize(values, from, {}, ScaleRule::even, expected);
  }
}

TEST_P(Contract, QuantizesDoublesWithoutRoundingThemFirst) {
  const auto [values, expected] = spread({
      {{.25 + 0x1p-40, 6}, 127, {0x71}},
      {{7 - 0x1p-40}, 127, {0x07}},
      {{DBL_MAX, -1e100, 0x1p127, 1}, 254, {0xF7, 0x02}},
      {{DBL_TRUE_MIN, -1e-100}, 0, {0x80}},
  });
  for (const DenseForm& from : dense_forms(ScalarType::f64)) {
    expect_quantize(values, from, {}, ScaleRule::even, expected);
  }
}

TEST_P(Contract, ScaleRulesDoubleWhereTheySay) {
  const std::pair<ScaleRule, std::vector<Literal>> cases[] = {
      {ScaleRule::floor, {{{4}, 127, {6}}, {{5}, 127, {6}}, {{6.5}, 127, {7}}, {{7}, 127, {7}}}},
      {ScaleRule::even, {{{4}, 127, {6}}, {{5}, 127, {6}}, {{6.5}, 127, {7}}, {{7}, 128, {6}}}},
      {ScaleRule::ratio_ceil,
       {{{4}, 127, {6}}, {{5}, 127, {6}}, {{6}, 127, {7}}, {{6.5}, 128, {5}}, {{7}, 128, {6}}}},
      {ScaleRule::ceil, {{{4}, 127, {6}}, {{5}, 128, {4}}, {{6.5}, 128, {5}}, {{7}, 128, {6}}}},
  };
  for (const auto& [rule, literals] : cases) {
    const auto [values, expected] = spread(literals);
    for (const ScalarType type : wide_types) {
      expect_quantize(values, {.type = type}, {}, rule, expected);
    }
  }
}

TEST_P(Contract, QuantizesEveryBfloat16UnderEveryRule) {
  // A block takes every 17th pattern, so it spans four binades and meets every code.
  const Table values(64, 1024, [](Index row, Index col) {
    return bfloat16::from_bits(static_cast<std::uint16_t>((row * 1024 + col) * 17));
  });
  for (const ScaleRule rule : all_rules) {
    const BlockTable expected = quantize_table(values, rule);
    for (const ScalarType type : wide_types) {
      expect_quantize(values, {.type = type}, {}, rule, expected);
    }
  }
}

TEST_P(Contract, QuantizesEveryFloat16UnderEveryRule) {
  const Table values(64, 1024, [](Index row, Index col) {
    return float16::from_bits(static_cast<std::uint16_t>((row * 1024 + col) * 129));
  });
  for (const ScaleRule rule : all_rules) {
    expect_quantize(values, {.type = ScalarType::f16}, {}, rule, quantize_table(values, rule));
  }
}

TEST_P(Contract, ConvertsRaggedShapesBetweenAllForms) {
  for (const auto& [rows, cols] : {std::pair{1, 1}, {3, 30}, {35, 328}, {64, 256}}) {
    SCOPED_TRACE(testing::Message() << rows << " x " << cols);
    for (const ScalarType type : all_types) {
      const Table values = rounded(type, wide_table(rows, cols, 20, 1));
      const BlockTable blocks = quantize_table(values);
      const Table decoded = dequantize_table(blocks);
      for (const DenseForm& dense : dense_forms(type)) {
        for (const PackedForm& packed : packed_forms()) {
          expect_quantize(values, dense, packed, ScaleRule::even, blocks);
          expect_dequantize(blocks, packed, dense, decoded);
        }
      }
    }
  }
}

TEST_P(Contract, DequantizesEveryCodeAtEveryScale) {
  constexpr double magnitudes[] = {0, .5, 1, 1.5, 2, 3, 4, 6};
  BlockTable blocks(32, 8 * block_size);
  Table expected(blocks.rows, blocks.cols);
  for (int scale = 0; scale < 256; ++scale) {
    blocks.blocks[scale].scale = static_cast<std::uint8_t>(scale);
    for (int j = 0; j < block_size; ++j) {
      const int code = (j + j / 16) % 16;
      blocks.blocks[scale].codes.put_code(j, code);
      expected.values[scale * block_size + j] =
          scale == 255 ? nan : (code < 8 ? 1 : -1) * std::ldexp(magnitudes[code % 8], scale - 127);
    }
  }
  for (const ScalarType type : all_types) {
    for (const PackedForm& from : packed_forms()) {
      expect_dequantize(blocks, from, {.type = type}, expected);
    }
  }
}

TEST_P(Contract, RepacksBetweenAllLayoutsWithoutLoss) {
  // Another backend's native layout must be read rightly too.
  std::vector<PackedForm> forms = packed_forms();
  forms.push_back(packed_as(Packing::x86));
  forms.push_back(packed_as(Packing::hopper));
  for (const auto& [rows, cols] : {std::pair{37, 2880}, {1, 30}, {130, 96}}) {
    const BlockTable blocks = quantize_table(wide_table(rows, cols, 100, 2));
    for (const PackedForm& from : forms) {
      for (const PackedForm& to : forms) expect_repack(blocks, from, to);
    }
  }
}

TEST_P(Contract, ConvertsRowsMoreThan4GiBApart) {
  const Table values = normal_table(2, 256, 3);
  const BlockTable blocks = quantize_table(values);
  const DenseForm far_values{.padding = Index{1} << 31};
  const PackedForm far_blocks{.padding = Index{1} << 32};
  expect_quantize(values, far_values, far_blocks, ScaleRule::even, blocks);
  expect_dequantize(blocks, far_blocks, far_values, dequantize_table(blocks));
  expect_repack(blocks, far_blocks, packed_as(target().native()));
}

}  // namespace
}  // namespace MXKernels::test
