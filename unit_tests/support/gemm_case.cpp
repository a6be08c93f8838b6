#include "gemm_case.hpp"

#include <limits>

namespace MXKernels::test {
namespace {

Table c_before(const GemmCase& test) {
  if (!test.c.values.empty()) return test.c;
  return {test.a.rows, test.epilogue.is_gated() ? test.n() / 2 : test.n(),
          std::numeric_limits<double>::quiet_NaN()};
}

void put_rows(const Table& from, Table& to, Index first_row) {
  std::copy(from.values.begin(), from.values.end(), to.values.begin() + first_row * to.cols);
}

// N rows for each group.
Table weights_of(const GemmCase& test) {
  Table stored = dequantize_table(test.b);
  if (!test.is_b_transposed) return stored;
  const Index n = test.n();
  const Index k = test.a.cols;
  return {test.groups() * n, k,
          [&](Index row, Index term) { return stored(row / n * k + term, row % n); }};
}

}  // namespace

Interval GemmCase::rows_of(Index group) const {
  if (offsets.empty()) return {.begin = 0, .end = a.rows};
  const Index begin = std::clamp<Index>(offsets[group], 0, a.rows);
  return {.begin = begin, .end = std::clamp(offsets[group + 1], begin, a.rows)};
}

GemmCase normal_case(Index m, Index n, Index k) {
  return {.a = normal_table(m, k, 1), .b = quantize_table(normal_table(n, k, 2))};
}

GemmCase rounded(const GemmForm& form, GemmCase test) {
  test.a = rounded(form.a.type, test.a);
  test.c = rounded(form.c.type, test.c);
  test.bias = rounded(form.bias.type, test.bias);
  return test;
}

std::ostream& operator<<(std::ostream& out, const GemmForm& form) {
  if (form.kind == OperandKind::prequantized) {
    out << "A: " << form.a_packed;
  } else {
    out << (form.kind == OperandKind::quantized ? "A: quantized " : "A: ") << form.a;
  }
  return out << "; B: " << form.b << "; C: " << form.c << "; bias: " << form.bias;
}

std::ostream& operator<<(std::ostream& out, const GemmCase& test) {
  return out << element_format(test.a_format).name << " x " << element_format(test.b.format).name
             << (test.is_b_transposed ? " transposed" : "") << ", rotated by " << test.hadamard
             << ", " << test.a.rows << 'x' << test.n() << 'x' << test.a.cols << " in "
             << test.groups() << " groups, activation "
             << static_cast<int>(test.epilogue.activation);
}

GemmOperands::GemmOperands(const GemmCase& test, const GemmForm& form)
    : test_(test),
      form_(form),
      a_(form.kind == OperandKind::prequantized ? Table() : test.a, form.a),
      a_packed_(form.kind == OperandKind::prequantized ? test.quantized_a() : BlockTable(0, 0),
                form.a_packed),
      b_(test.b, form.b),
      bias_(test.bias, form.bias),
      offsets_(test.offsets, form.offsets) {}

HostDense GemmOperands::fresh_c() const { return {c_before(test_), form_.c}; }

GemmProblem GemmOperands::problem(const HostDense& c) const {
  Epilogue epilogue = test_.epilogue;
  if (!test_.bias.values.empty()) epilogue.bias = bias_.input();
  return {.a = {.kind = form_.kind,
                .quantized_to = test_.a_format,
                .rule = test_.rule,
                .hadamard = form_.kind == OperandKind::quantized ? test_.hadamard : 0,
                .dense = a_.input(),
                .packed = a_packed_.input()},
          .b = b_.input(),
          .c = c.output(),
          .epilogue = epilogue,
          .groups = offsets_.groups(),
          .is_b_transposed = test_.is_b_transposed,
          .accumulation = test_.accumulation};
}

Product model_product(const GemmCase& test, OperandKind kind) {
  const Table a = kind == OperandKind::weight_only ? test.a : dequantize_table(test.quantized_a());
  const Table b = weights_of(test);
  if (test.offsets.empty()) return multiply(a, b);

  Product whole = exactly(Table(a.rows, test.n()));
  for (Index group = 0; group < test.groups(); ++group) {
    const Interval rows = test.rows_of(group);
    const Product part =
        multiply(a.part(rows), b.part({.begin = group * test.n(), .end = (group + 1) * test.n()}));
    put_rows(part.values, whole.values, rows.begin);
    put_rows(part.tolerance, whole.tolerance, rows.begin);
  }
  return whole;
}

Product exactly(const Table& values) {
  return {.values = values, .tolerance = Table(values.rows, values.cols)};
}

testing::AssertionResult keeps_contract(const Table& actual, ScalarType type,
                                        const Product& product, const GemmCase& test) {
  Epilogue epilogue = test.epilogue;
  if (!test.bias.values.empty()) {
    epilogue.bias = {.data = test.bias.values.data(),
                     .type = ScalarType::f64,
                     .rows = 1,
                     .cols = test.bias.cols};
  }
  if (test.offsets.empty()) return keeps_contract(actual, type, product, epilogue, test.c);

  const Table before = c_before(test);
  Table rest = actual;
  for (Index group = 0; group < test.groups(); ++group) {
    const Interval rows = test.rows_of(group);
    const Product part{.values = product.values.part(rows),
                       .tolerance = product.tolerance.part(rows)};
    auto result = keeps_contract(actual.part(rows), type, part,
                                 epilogue.from_row_of_b(group * test.n()), before.part(rows));
    if (!result) return result << " of group " << group << ", which begins at row " << rows.begin;
    put_rows(before.part(rows), rest, rows.begin);
  }
  return same_values(rest, before, type) << " outside the groups";
}

}  // namespace MXKernels::test
