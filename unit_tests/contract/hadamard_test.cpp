// The rotation: alone, before quantising, and inside a product.
#include <bit>
#include <cmath>
#include <random>

#include "fixture.hpp"

namespace MXKernels::test {
namespace {

constexpr int hadamard_sizes[] = {32, 64, 128};

// Their sums round at every stage, so any other order of operations shows.
Table full_precision_table(Index rows, Index cols, ScalarType type) {
  std::mt19937 random(7);
  std::normal_distribution<double> normal;
  return rounded(type, Table(rows, cols, [&](Index, Index) {
                   const double value = normal(random);
                   return value * std::exp(2 * normal(random));
                 }));
}

TEST_P(Contract, RotatesByTheRowsOfSylvestersMatrix) {
  for (const int size : hadamard_sizes) {
    const Table identity(size, size, [](Index row, Index col) { return row == col ? 1 : 0; });
    const double factor = static_cast<float>(1 / std::sqrt(size));
    const Table sylvester(size, size, [&](Index row, Index col) {
      return std::popcount(static_cast<unsigned>(row & col)) % 2 == 0 ? factor : -factor;
    });
    EXPECT_TRUE(same_values(rotated(identity, size), sylvester, ScalarType::f64));
    expect_rotation(identity, {}, {.type = ScalarType::f32}, size, sylvester);
  }
}

TEST_P(Contract, RotatesBitForBitBetweenAllTypes) {
  for (const ScalarType from : all_types) {
    const Table values = full_precision_table(5, 384, from);
    for (const int size : {0, 32, 64, 128}) {
      const Table expected = rotated(values, size);
      for (const ScalarType to : all_types)
        expect_rotation(values, {.type = from}, {.type = to}, size, expected);
      for (const DenseForm& form : dense_forms(from))
        expect_rotation(values, form, form, size, expected);
    }
  }
}

TEST_P(Contract, QuantizesTheRotatedValues) {
  for (const ScalarType type : all_types) {
    Table values = full_precision_table(19, 384, type);
    values(3, 200) = inf;  // which spoils its run, and no other
    for (const int size : hadamard_sizes) {
      const Table turned = rotated(values, size);
      for (const Format format : all_formats) {
        expect_quantize(values, {.type = type}, packed_as(target().native()), ScaleRule::even,
                        quantize_table(turned, ScaleRule::even, format), size);
      }
      expect_quantize(values, {.type = type, .order = Order::left}, {}, ScaleRule::floor,
                      quantize_table(turned, ScaleRule::floor), size);
    }
  }
}

TEST_P(Contract, RotatesAInsideAProduct) {
  const PackedForm native = packed_as(target().native());
  for (const int size : hadamard_sizes) {
    for (const Format format : {Format::mxfp4, Format::mxfp8, Format::mxint8}) {
      GemmCase test = normal_case(size == 64 ? 19 : 3, 24, 5 * size);
      test.a_format = format;
      test.hadamard = size;
      const std::vector<GemmForm> forms{
          {.b = native}, {.a = {.type = ScalarType::f32, .order = Order::left}, .b = native}};
      expect_gemm(test, forms);
      if (target().is_tuned()) expect_tuned_choice(test, forms);
    }
  }
}

}  // namespace
}  // namespace MXKernels::test
