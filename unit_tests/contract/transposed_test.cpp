// transposed(B): the sum runs down B's rows, across its blocks, each with a scale of its own.
#include <cmath>

#include "fixture.hpp"

namespace MXKernels::test {
namespace {

GemmCase backward(Index m, Index n, Index k, const std::vector<Index>& offsets = {},
                  Format format = Format::mxfp4) {
  const Index groups = std::max<Index>(std::ssize(offsets) - 1, 1);
  return {.a = normal_table(m, k, 1),
          .b = quantize_table(wide_table(groups * k, n, 3, 2), ScaleRule::even, format),
          .offsets = offsets,
          .is_b_transposed = true};
}

std::vector<GemmForm> weight_only_forms(Packing native) {
  std::vector<GemmForm> forms;
  for (const ScalarType type : all_types) {
    const DenseForm dense{.type = type, .order = size_of(type) > 2 ? Order::left : Order::right};
    forms.push_back(
        {.kind = OperandKind::weight_only, .a = dense, .b = packed_as(native), .c = dense});
  }
  return forms;
}

TEST_P(Contract, TransposedOnEveryForm) { expect_gemm(backward(19, 75, 41)); }

TEST_P(Contract, TransposedSumsDownTheColumns) {
  const GemmCase test{
      .a = Table(1, 3, [](Index, Index k) { return std::exp2(2 * k); }),
      .b = quantize_table(
          Table(3, 64, [](Index k, Index j) { return j < 32 ? 1 : static_cast<double>(k); })),
      .is_b_transposed = true};
  expect_gemm(test, gemm_forms(OperandKind::weight_only),
              exactly(Table(1, 64, [](Index, Index j) { return j < 32 ? 21 : 36; })));
}

TEST_P(Contract, TransposedOverSeveralTiles) {
  for (const GemmForm& form : weight_only_forms(target().native())) {
    expect_gemm(rounded(form, backward(134, 270, 136)), {form});
    expect_gemm(rounded(form, backward(2, 33, 2090)), {form});
  }
}

TEST_P(Contract, TransposedInEveryFormat) {
  for (const Format format : all_formats) {
    expect_gemm(backward(5, 70, 36, {}, format), {{.kind = OperandKind::weight_only}});
  }
}

TEST_P(Contract, TransposedGroupsWithAnEpilogue) {
  for (const Index k : {64, 21}) {
    GemmCase test = backward(44, 70, k, {2, 7, 7, 8, 43});
    test.bias = normal_table(1, 280, 3);
    test.epilogue = {.alpha = .125F, .activation = Activation::swiglu};
    expect_gemm(test, one_form_of_each_kind());
    test.epilogue = {.beta = -.5F};
    test.c = normal_table(44, 70, 4);
    expect_gemm(test, one_form_of_each_kind());
  }
}

TEST_P(Contract, ATransposedGroupDoesNotSeeItsNeighboursNaN) {
  GemmCase test = backward(6, 64, 20, {0, 2, 4, 6});
  for (const Index row : {19, 40}) test.b(row, 1).scale = 255;
  expect_gemm(test, one_form_of_each_kind());
}

TEST_P(Contract, TransposedWithEmptyExtents) {
  expect_gemm(backward(3, 40, 0), one_form_of_each_kind());
  expect_gemm(backward(3, 0, 40), one_form_of_each_kind());
}

}  // namespace
}  // namespace MXKernels::test
