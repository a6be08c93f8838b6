#include "validate.hpp"

#include <array>

#include "errors.hpp"
#include "footprint.hpp"

namespace MXKernels::detail {
namespace {

// An argument as the caller knows it.
struct Operand {
  const char* name;
  Index rows;
  Index cols;
  std::array<Footprint, 2> parts;
};

std::ostream& operator<<(std::ostream& out, const Operand& operand) {
  return out << operand.name << " (" << operand.rows << " x " << operand.cols << ")";
}

template <class Void>
Operand operand(const char* call, const char* name, const Dense<Void>& matrix) {
  const Operand result{
      .name = name, .rows = matrix.rows, .cols = matrix.cols, .parts = {footprint(matrix)}};
  if (matrix.data == nullptr && matrix.rows > 0 && matrix.cols > 0) {
    reject(call, result, " has a null data pointer");
  }
  return result;
}

template <class Byte>
Operand operand(const char* /*call*/, const char* name, const Packed<Byte>& matrix) {
  return {.name = name,
          .rows = matrix.rows,
          .cols = matrix.cols,
          .parts = {element_footprint(matrix), scale_footprint(matrix)}};
}

Operand output(const char* call, const char* name, const DenseOutput& matrix) {
  const Operand result = operand(call, name, matrix);
  if (overlaps_itself(matrix)) {
    reject(call, result, " overlaps itself, with strides ", matrix.row_stride, " and ",
           matrix.col_stride);
  }
  return result;
}

Operand output(const char* call, const char* name, const PackedOutput& matrix) {
  const Operand result = operand(call, name, matrix);
  if (overlap(result.parts[0], result.parts[1])) {
    reject(call, "the elements of ", result, " overlap its scales");
  }
  return result;
}

void check_apart(const char* call, const Operand& written, const Operand& read) {
  for (const Footprint& to : written.parts) {
    for (const Footprint& from : read.parts) {
      if (overlap(to, from)) reject(call, written, " overlaps ", read, " in memory");
    }
  }
}

void check_rule(const char* call, ScaleRule rule) {
  if (rule > ScaleRule::ceil) reject(call, "rule holds the unknown value ", static_cast<int>(rule));
}

void check_conversion(const char* call, const Operand& from, const Operand& to) {
  if (from.rows != to.rows || from.cols != to.cols) {
    reject(call, from, " and ", to, " must have the same shape");
  }
  check_apart(call, to, from);
}

}  // namespace

void validate(const char* call, const GemmProblem& problem) {
  const Operand a = problem.a_kind == OperandKind::prequantized
                        ? operand(call, "A", problem.a_packed)
                        : operand(call, "A", problem.a_dense);
  const Operand b = operand(call, "B", problem.b);
  const Operand c = output(call, "C", problem.c);
  if (a.cols != b.cols) {
    reject(call, a, " and ", b, " must have the same number of columns: A is M x K and B is N x K");
  }
  if (c.rows != a.rows || c.cols != b.rows) {
    reject(call, c, " must be ", a.rows, " x ", b.rows, ", the rows of ", a, " by those of ", b);
  }
  check_rule(call, problem.rule);
  check_apart(call, c, a);
  check_apart(call, c, b);
}

void validate(const char* call, const QuantizeProblem& problem) {
  check_rule(call, problem.rule);
  check_conversion(call, operand(call, "view", problem.from), output(call, "matrix", problem.to));
}

void validate(const char* call, const DequantizeProblem& problem) {
  check_conversion(call, operand(call, "matrix", problem.from), output(call, "view", problem.to));
}

void validate(const char* call, const RepackProblem& problem) {
  check_conversion(call, operand(call, "from", problem.from), output(call, "to", problem.to));
}

}  // namespace MXKernels::detail
