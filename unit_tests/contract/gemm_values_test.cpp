// gemm is right for every value: rules, ranges, NaN, the epilogue and the order of sums.
#include <cmath>
#include <map>

#include "fixture.hpp"

namespace MXKernels::test {
namespace {

Table scaled(Table table, int exponent) {
  for (double& value : table.values) value = std::ldexp(value, exponent);
  return table;
}

// With this B, C is A as the kernel saw it.
BlockTable identity(Index size) {
  return quantize_table(Table(size, size, [](Index row, Index col) { return row == col ? 1 : 0; }));
}

TEST_P(Contract, QuantizesAInsideTheCallAsQuantizeDoes) {
  // Every bfloat16 mantissa over eight binades, in blocks with many different largest values.
  const Table a(32, 128, [](Index row, Index col) {
    const Index pattern =
        0x3C00 + (row * 128 + col) * (1 + row / 8 * 6) % 1024 + (col % 3 == 0) * 0x8000;
    return bfloat16::from_bits(static_cast<std::uint16_t>(pattern));
  });
  for (const ScaleRule rule : all_rules) {
    expect_gemm({.a = a, .b = identity(128), .rule = rule}, gemm_forms(OperandKind::quantized),
                exactly(dequantize_table(quantize_table(a, rule))));
  }
}

TEST_P(Contract, QuantizesAWideAWithoutRoundingItFirst) {
  for (const ScalarType type : {ScalarType::f32, ScalarType::f64}) {
    const double above_tie = .25 + (type == ScalarType::f32 ? 0x1p-25 : 0x1p-40);
    const Table a(3, 64, [&](Index /*row*/, Index col) { return col % 2 == 0 ? above_tie : 6; });
    const Table expected(3, 64, [](Index /*row*/, Index col) { return col % 2 == 0 ? .5 : 6; });
    expect_gemm({.a = a, .b = identity(64)},
                {{.a = {.type = type}}, {.a = {.type = type}, .b = packed_as(target().native())}},
                exactly(expected));
  }
}

TEST_P(Contract, WeightOnlyAIsNeverRounded) {
  for (const ScalarType type : wide_types) {
    // The pairs cancel, but for the last bit that the type has.
    const int last_bit = type == ScalarType::bf16 ? -7 : type == ScalarType::f32 ? -23 : -52;
    Table a(3, 64);
    for (Index row = 0; row < a.rows; ++row) {
      a(row, 2 * row) = 1 + std::exp2(last_bit);
      a(row, 2 * row + 1) = -1;
    }
    std::vector<GemmForm> forms;
    for (const Packing b : {Packing::row_major, Packing::aiter, target().native()}) {
      forms.push_back({.kind = OperandKind::weight_only,
                       .a = {.type = type},
                       .b = packed_as(b),
                       .c = {.type = ScalarType::f32}});
    }
    expect_gemm({.a = a, .b = quantize_table(Table(16, 64, 1))}, forms,
                exactly(Table(3, 16, std::exp2(last_bit))));
  }
}

TEST_P(Contract, NaNAndInfInASpoilOnlyTheirRow) {
  for (const double bad : {nan, inf, -inf}) {
    GemmCase test{.a = normal_table(19, 288, 1), .b = quantize_table(normal_table(40, 288, 2))};
    test.a(3, 100) = bad;
    test.a(18, 287) = bad;
    ASSERT_TRUE(std::isnan(model_product(test, OperandKind::quantized).values(3, 0)));
    expect_gemm(test, gemm_forms(OperandKind::quantized));
    if (std::isnan(bad)) expect_gemm(test, gemm_forms(OperandKind::prequantized));
    if (std::isnan(bad)) expect_gemm(test, gemm_forms(OperandKind::weight_only));
  }
}

TEST_P(Contract, AShortLastBlockInheritsNothing) {
  // An Inf left over from the block before would meet B's zeros, and make NaN.
  GemmCase test{.a = Table(2, 40, 1), .b = quantize_table(Table(32, 40, 1))};
  test.a(0, 31) = inf;
  expect_gemm(test, {{.kind = OperandKind::weight_only}},
              exactly(Table(2, 32, [](Index row, Index) { return row == 0 ? inf : 40; })));
}

TEST_P(Contract, NaNScaleInBSpoilsOnlyItsColumn) {
  GemmCase test{.a = normal_table(5, 288, 1), .b = quantize_table(normal_table(40, 288, 2))};
  test.b(7, 2) = {.codes = {}, .scale = nan_scale};
  test.b(39, 8).scale = nan_scale;
  for (Index col = 0; col < test.a.cols; ++col) test.a(1, col) = 0;  // zeros do not cancel it
  ASSERT_TRUE(std::isnan(model_product(test, OperandKind::quantized).values(1, 7)));
  expect_gemm(test);
}

TEST_P(Contract, AlphaAndBeta) {
  GemmCase test{.a = normal_table(19, 1024, 1), .b = quantize_table(normal_table(44, 1024, 2))};
  test.epilogue = {.alpha = -1.3F, .beta = 0};
  expect_gemm(test);  // C starts as NaN, and must not be read
  test.c = scaled(normal_table(19, 44, 3), 5);
  for (const Epilogue epilogue : {Epilogue{.alpha = 1, .beta = 1}, {.alpha = .7F, .beta = -2.1F}}) {
    test.epilogue = epilogue;
    expect_gemm(test);
  }
}

TEST_P(Contract, KeepsTheBoundWithWidelySpreadScales) {
  expect_gemm({.a = wide_table(18, 640, 40, 1), .b = quantize_table(wide_table(36, 640, 40, 2))});
}

TEST_P(Contract, KeepsTheBoundAtBothEndsOfItsRange) {
  // Each block's largest magnitude is 6, so its scale byte is 127 + exponent.
  const auto operand = [](Index rows, int exponent, std::uint32_t seed) {
    Table table = normal_table(rows, 128, seed);
    for (std::size_t i = 0; i < table.values.size(); i += block_size) table.values[i] = 6;
    return scaled(table, exponent);
  };
  for (const int a_exponent : {-48, 48}) {
    for (const int b_exponent : {-48, 48}) {
      expect_gemm(
          {.a = operand(4, a_exponent, 1), .b = quantize_table(operand(16, b_exponent, 2))});
    }
  }
}

TEST_P(Contract, BeyondItsRangeAKernelNeverWrapsRound) {
  for (const auto& [a_exponent, b_exponent] :
       {std::pair{120, 120}, {-120, -120}, {120, -120}, {-120, 120}, {70, 70}, {-75, -75}}) {
    const GemmCase test{.a = Table(2, 64, std::exp2(a_exponent)),
                        .b = quantize_table(Table(16, 64, std::exp2(b_exponent)))};
    const double product = 64 * std::exp2(a_exponent + b_exponent);
    for (const GemmForm& form : gemm_forms()) {
      run_gemm_kernels(test, form, [&](const KernelInfo& kernel, const Table& c) {
        const bool has_full_range = kernel.name == "portable" || kernel.name == "reference";
        for (const double value : c.values) {
          const bool flushed = value == 0 && product < 0x1p127;
          const bool overflowed = !std::isfinite(value) && product > 0x1p-126;
          const bool excused = (flushed || overflowed) && !(has_full_range && product == 64);
          ASSERT_TRUE(value == product || excused) << value << " for " << product;
        }
      });
    }
  }
}

TEST_P(Contract, RepeatsBitForBit) {
  const GemmCase test{.a = wide_table(9, 4096, 6, 1),
                      .b = quantize_table(wide_table(48, 4096, 6, 2))};
  for (const OperandKind kind : {OperandKind::quantized, OperandKind::weight_only}) {
    const GemmForm form{
        .kind = kind, .b = packed_as(target().native()), .c = {.type = ScalarType::f32}};
    std::map<std::string, Table> first;
    for (int repeat = 0; repeat < 3; ++repeat) {
      run_gemm_kernels(test, form, [&](const KernelInfo& kernel, const Table& c) {
        const auto [earlier, is_first] = first.try_emplace(kernel.name, c);
        if (!is_first) {
          EXPECT_TRUE(same_values(c, earlier->second, ScalarType::f32));
        }
      });
    }
  }
}

}  // namespace
}  // namespace MXKernels::test
