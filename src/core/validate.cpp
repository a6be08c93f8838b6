#include "validate.hpp"

#include <array>

#include "errors.hpp"
#include "footprint.hpp"

namespace MXKernels::detail {
namespace {

// An argument as the caller knows it.
struct Argument {
  const char* name;
  Index rows;
  Index cols;
  std::array<Footprint, 2> parts;
};

std::ostream& operator<<(std::ostream& out, const Argument& argument) {
  return out << argument.name << " (" << argument.rows << " x " << argument.cols << ")";
}

template <class Void>
Argument argument(const char* call, const char* name, const Dense<Void>& matrix) {
  const Argument result{
      .name = name, .rows = matrix.rows, .cols = matrix.cols, .parts = {footprint(matrix)}};
  if (matrix.data == nullptr && matrix.rows > 0 && matrix.cols > 0) {
    reject(call, result, " has a null data pointer");
  }
  return result;
}

template <class Byte>
Argument argument(const char* /*call*/, const char* name, const Packed<Byte>& matrix) {
  return {.name = name,
          .rows = matrix.rows,
          .cols = matrix.cols,
          .parts = {element_footprint(matrix), scale_footprint(matrix)}};
}

Argument argument(const char* name, const Groups& groups) {
  return {.name = name, .rows = 1, .cols = groups.count + 1, .parts = {footprint(groups)}};
}

Argument argument(const char* call, const char* name, const Choices& choices) {
  // Floats of the same size have the same footprint.
  return argument(call, name,
                  DenseInput{choices.data, choices.is_wide ? ScalarType::f64 : ScalarType::f32,
                             choices.rows, choices.cols, choices.row_stride, choices.col_stride});
}

Argument output(const char* call, const char* name, const DenseOutput& matrix) {
  const Argument result = argument(call, name, matrix);
  if (overlaps_itself(matrix)) {
    reject(call, result, " overlaps itself, with strides ", matrix.row_stride, " and ",
           matrix.col_stride);
  }
  return result;
}

Argument output(const char* call, const char* name, const PackedOutput& matrix) {
  const Argument result = argument(call, name, matrix);
  if (overlap(result.parts[0], result.parts[1])) {
    reject(call, "the elements of ", result, " overlap its scales");
  }
  return result;
}

void check_apart(const char* call, const Argument& written, const Argument& read) {
  for (const Footprint& to : written.parts) {
    for (const Footprint& from : read.parts) {
      if (overlap(to, from)) reject(call, written, " overlaps ", read, " in memory");
    }
  }
}

void check_rule(const char* call, ScaleRule rule) {
  if (rule > ScaleRule::ceil) reject(call, "rule holds the unknown value ", static_cast<int>(rule));
}

void check_hadamard(const char* call, int size, const Argument& rotated) {
  if (size != 0 && size != 32 && size != 64 && size != 128) {
    reject(call, "the size of a Hadamard rotation must be 0, 32, 64 or 128, but is ", size);
  }
  if (size != 0 && rotated.cols % size != 0) {
    reject(call, "a Hadamard rotation of ", size, " must divide the columns of ", rotated);
  }
}

void check_epilogue(const char* call, const Epilogue& epilogue) {
  if (epilogue.activation > Activation::swiglu_gpt_oss) {
    reject(call, "activation holds the unknown value ", static_cast<int>(epilogue.activation));
  }
  if (epilogue.is_gated() && epilogue.beta != 0) {
    reject(call, "beta must be 0 with a SwiGLU, whose C has half the product's columns, but is ",
           epilogue.beta);
  }
  if (!(epilogue.swiglu_limit >= 0)) {
    reject(call, "swiglu_limit must be positive, or 0 for none, but is ", epilogue.swiglu_limit);
  }
  if (epilogue.swiglu_limit > 0 && !epilogue.is_gated()) {
    reject(call, "swiglu_limit is ", epilogue.swiglu_limit, ", but the activation is no SwiGLU");
  }
}

void check_accumulation(const char* call, Accumulation accumulation) {
  if (accumulation > Accumulation::fast) {
    reject(call, "accumulation holds the unknown value ", static_cast<int>(accumulation));
  }
}

void check_shapes(const char* call, const GemmProblem& problem, const Argument& a,
                  const Argument& b, const Argument& c) {
  const Index groups = problem.groups.matrices();
  const bool is_transposed = problem.is_b_transposed;
  if (!is_transposed && a.cols != b.cols) {
    reject(call, a, " and ", b, " must have the same number of columns: A is M x K and B is N x K");
  }
  if (b.rows % groups != 0) {
    reject(call, b, " must have the same number of rows for each of the ", groups,
           " groups that the ", groups + 1, " offsets give");
  }
  const char* const share = problem.groups.count > 0 ? "one group of " : "";
  if (is_transposed && a.cols != problem.k()) {
    reject(call, a, " must have a column for each of the ", problem.k(), " rows of ", share, b,
           ", since B is transposed");
  }
  const Index n = is_transposed ? b.cols : b.rows / groups;
  const bool is_gated = problem.epilogue.is_gated();
  if (is_gated && n % 2 != 0) {
    reject(call, "a SwiGLU needs pairs of gate and up ", is_transposed ? "columns" : "rows",
           ", but ", share, b, " has ", n);
  }
  const Index cols = is_gated ? n / 2 : n;
  if (c.rows != a.rows || c.cols != cols) {
    reject(call, c, " must be ", a.rows, " x ", cols, ", the rows of ", a, " by ",
           is_gated ? "half " : "", is_transposed ? "the columns of " : "those of ", share, b);
  }
}

void check_experts(const char* call, const ExpertLayerProblem& problem, const Argument& up,
                   const Argument& down, const Argument& y) {
  const Index experts = problem.experts();
  if (experts == 0 || down.rows % y.cols != 0) {
    reject(call, down, " must have a row for each column of ", y, ", for each expert");
  }
  const bool is_gated = problem.up_epilogue.is_gated();
  if (const Index each = (is_gated ? 2 : 1) * down.cols; up.rows != experts * each) {
    reject(call, up, " must have ", each, " rows for each of the ", experts,
           " experts: ", is_gated ? "a gate and an up" : "one", " for each column of ", down);
  }
}

void check_same_shape(const char* call, const Argument& a, const Argument& b) {
  if (a.rows != b.rows || a.cols != b.cols)
    reject(call, a, " and ", b, " must have the same shape");
}

void check_conversion(const char* call, const Argument& from, const Argument& to) {
  check_same_shape(call, from, to);
  check_apart(call, to, from);
}

}  // namespace

void validate(const char* call, const GemmProblem& problem) {
  const Argument a = problem.a.kind == OperandKind::prequantized
                         ? argument(call, "A", problem.a.packed)
                         : argument(call, "A", problem.a.dense);
  const Argument b = argument(call, "B", problem.b);
  const Argument c = output(call, "C", problem.c);
  check_epilogue(call, problem.epilogue);
  check_accumulation(call, problem.accumulation);
  check_shapes(call, problem, a, b, c);
  check_rule(call, problem.a.rule);
  check_hadamard(call, problem.a.hadamard, a);
  check_apart(call, c, a);
  check_apart(call, c, b);
  if (problem.epilogue.has_bias())
    check_apart(call, c, argument(call, "bias", problem.epilogue.bias));
  if (problem.groups.count > 0) check_apart(call, c, argument("offsets", problem.groups));
}

void validate(const char* call, const ExpertLayerProblem& problem) {
  const Argument x = argument(call, "x", problem.x.dense);
  const Argument experts = argument(call, "experts", problem.choices);
  const Argument weights = argument(call, "weights", problem.weights);
  const Argument up = argument(call, "up", problem.up);
  const Argument down = argument(call, "down", problem.down);
  const Argument y = output(call, "y", problem.y);
  for (const Argument& other : {experts, y}) {
    if (other.rows != x.rows) reject(call, other, " must have a row for each token of ", x);
  }
  check_same_shape(call, experts, weights);
  if (x.cols != up.cols) reject(call, x, " and ", up, " must have the same number of columns");
  check_epilogue(call, problem.up_epilogue);
  check_accumulation(call, problem.accumulation);
  if (y.cols > 0 || down.rows > 0) check_experts(call, problem, up, down, y);
  check_rule(call, problem.x.rule);
  for (const Argument& rotated : {x, down}) check_hadamard(call, problem.x.hadamard, rotated);
  for (const Argument& input :
       {x, experts, weights, up, down, argument(call, "up_bias", problem.up_epilogue.bias),
        argument(call, "down_bias", problem.down_bias)}) {
    check_apart(call, y, input);
  }
}

void validate(const char* call, const QuantizeProblem& problem) {
  check_rule(call, problem.rule);
  const Argument view = argument(call, "view", problem.from);
  check_conversion(call, view, output(call, "matrix", problem.to));
  check_hadamard(call, problem.hadamard, view);
}

void validate(const char* call, const CopyProblem& problem) {
  const Argument from = argument(call, "from", problem.from);
  check_conversion(call, from, output(call, "to", problem.to));
  check_hadamard(call, problem.hadamard, from);
}

void validate(const char* call, const DequantizeProblem& problem) {
  check_conversion(call, argument(call, "matrix", problem.from), output(call, "view", problem.to));
}

void validate(const char* call, const RepackProblem& problem) {
  check_conversion(call, argument(call, "from", problem.from), output(call, "to", problem.to));
}

void validate(const char* call, const InterleaveProblem& problem) {
  const Argument gate = argument(call, "gate", problem.even);
  const Argument up = argument(call, "up", problem.odd);
  const Argument to = output(call, "to", problem.to);
  check_same_shape(call, gate, up);
  if (to.rows != 2 * gate.rows || to.cols != gate.cols) {
    reject(call, to, " must be ", 2 * gate.rows, " x ", gate.cols, ", to hold ", gate, " and ", up);
  }
  check_apart(call, to, gate);
  check_apart(call, to, up);
}

}  // namespace MXKernels::detail
