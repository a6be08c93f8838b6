// The corners of the general AMD kernel, on any Target.
#include <cmath>

#include "backends/hip/tables.hpp"
#include "shapes_fixture.hpp"

namespace MXKernels::test {
namespace {

GemmForm weight_only(ScalarType a, Order order, ScalarType c) {
  return {.kind = OperandKind::weight_only,
          .a = {.type = a, .order = order},
          .c = {.type = c, .order = order},
          .bias = {.type = c}};
}

BlockTable diagonal(Index size, double value) {
  return quantize_table(
      Table(size, size, [&](Index row, Index col) { return row == col ? value : 0; }));
}

TEST_P(AmdShapes, GeneralKernelsInEachTypeLayoutAndOrientation) {
  for (const ScalarType type : all_types) {
    for (const Order order : {Order::right, Order::left}) {
      const GemmForm form = weight_only(type, order, type);
      // Several chunks and a ragged one, two tiles of columns, and groups on odd rows of B.
      GemmCase test = experts({0, 3, 3, 40}, 40, 140, 136);
      test.epilogue.activation = order == Order::left ? Activation::swiglu : Activation::relu;
      expect_right(rounded(form, test), form, "general");
      test.b = quantize_table(normal_table(Index{3} * 136, 160, 2));
      test.bias = normal_table(1, Index{3} * 160, 3);
      test.is_b_transposed = true;
      if (order == Order::right) {
        test.epilogue = {.alpha = .5F, .beta = -2};
        test.c = normal_table(40, 160, 4);
      }
      expect_right(rounded(form, test), form, "general");
    }
  }
  for (const auto& [recipe, name] : hip::gemm_recipes) {
    EXPECT_EQ(ran_.contains(name.c_str()), recipe.is_general()) << name.c_str();
  }
}

TEST_P(AmdShapes, GeneralKernelsExpandEveryCode) {
  for (const Format format : all_formats) {
    // Each code has a row and a column to itself, since NaN and Inf spread along them.
    const Index codes = Index{1} << element_format(format).bits;
    BlockTable down(codes + 1, block_size, format);
    BlockTable across(1, codes + block_size, format);
    for (Index code = 0; code < codes; ++code) {
      for (UnpackedBlock* block : {&down(code, 0), &across(0, code / block_size)}) {
        block->codes.put_code(static_cast<int>(code % block_size),
                              static_cast<std::uint32_t>(code));
        block->scale = static_cast<std::uint8_t>(code < codes / 2 ? 127 - 48 : 127 + 48);
      }
    }
    down.blocks.back().scale = across.blocks.back().scale = nan_scale;
    for (const ScalarType type : {ScalarType::bf16, ScalarType::f32}) {
      const GemmForm form = weight_only(type, Order::right, ScalarType::f32);
      expect_right({.a = Table(1, block_size, 1), .b = down}, form, "_16x128");
      expect_right({.a = Table(1, 1, 1), .b = across, .is_b_transposed = true}, form, "_16x128");
    }
  }
}

TEST_P(AmdShapes, GeneralKernelsKeepEveryBitOfAFloatAtEveryExponent) {
  // One chunk in which any value is tiny takes the float MFMA, so each exponent has a product.
  for (const int exponent : {-149, -127, -126, -111, -104, -103, -102, 0, 127}) {
    const Table a = rounded(ScalarType::f32, Table(2, block_size, [&](Index row, Index col) {
                              const double mantissa = row == 0 ? 1 + std::exp2(-1 - col % 23)
                                                               : 2 - std::exp2(-1 - col % 23);
                              return std::ldexp(col % 2 == 0 ? mantissa : -mantissa, exponent);
                            }));
    const double weight = exponent < 0 ? 0x1p40 : 0x1p-40;
    const Table c(2, block_size, [&](Index row, Index col) { return a(row, col) * weight; });
    expect_right({.a = a, .b = diagonal(block_size, weight)},
                 weight_only(ScalarType::f32, Order::right, ScalarType::f32), "general",
                 exactly(c));
  }
}

TEST_P(AmdShapes, GeneralKernelsKeepEveryFiniteFloat16) {
  const Table a(2 * 0x7C00 / 64, 64, [](Index row, Index col) {
    return float16::from_bits(static_cast<std::uint16_t>((row / 2 * 64 + col) | row % 2 << 15));
  });
  expect_right({.a = a, .b = diagonal(64, 1)},
               weight_only(ScalarType::f16, Order::left, ScalarType::f32), "general", exactly(a));
}

TEST_P(AmdShapes, GeneralKernelsKeepInfAndNaN) {
  GemmCase test{.a = Table(40, 136, 1), .b = quantize_table(Table(4, 136, 1))};
  test.a(1, 70) = -inf;
  test.a(2, 3) = nan;
  test.a(39, 135) = inf;
  const Table c(40, 4, [](Index row, Index /*col*/) {
    return row == 1 ? -inf : row == 2 ? nan : row == 39 ? inf : 136;
  });
  for (const ScalarType type : {ScalarType::f16, ScalarType::f32, ScalarType::f64}) {
    expect_right(test, weight_only(type, Order::right, type), "general", exactly(c));
  }
}

}  // namespace
}  // namespace MXKernels::test
