#include "MXKernels/records/quantization.hpp"
#include "bindings.hpp"
#include "names.hpp"
#include "operands.hpp"

namespace MXKernels::detail::python {
namespace {

using OptionalLayout = std::optional<LayoutNames>;

// The caller's `out`, which has a format and a layout of its own, or else a new Matrix.
nb::object matrix_result(Operands& operands, nb::handle out, nb::handle like,
                         std::optional<Format> format, Index rows, Index cols,
                         const OptionalLayout& names) {
  const char* const call = operands.call();
  const Layout layout = names ? parse_layout(call, *names) : Layout{};
  if (out.is_none()) {
    return nb::cast(Matrix::allocate(like, operands.place(), format.value_or(Format::mxfp4), rows,
                                     cols, layout));
  }
  const MatrixShape& shape = operands.matrix("out", out).shape();
  if (format && shape.format != *format) {
    reject(call, "out is ", formats.of(shape.format), ", but must be ", formats.of(*format));
  }
  if (names && shape.layout != layout) reject(call, "out has another layout than the one named");
  return nb::borrow(out);
}

nb::object quantize(nb::handle values, OptionalName format, OptionalName rule, int hadamard,
                    const OptionalLayout& layout, nb::handle out) {
  constexpr const char* call = "MXKernels::quantize";
  Operands operands(call);
  const DenseInput from = operands.dense("values", values);
  const Quantization quantization{.rule = rules.parse(call, "rule", rule), .hadamard = hadamard};
  nb::object result = matrix_result(operands, out, values, formats.parse(call, "format", format),
                                    from.rows, from.cols, layout);
  const PackedOutput to = operands.writable_matrix("out", result);
  operands.launch(QuantizeProblem{
      .from = from, .to = to, .rule = rule_for(to.format, quantization), .hadamard = hadamard});
  return result;
}

nb::object dequantize(nb::handle matrix, nb::handle dtype, nb::handle out) {
  Operands operands("MXKernels::dequantize");
  const Matrix& from = operands.matrix("matrix", matrix);
  const auto [result, to] = operands.result({.out = out, .dtype = dtype}, from.elements().object,
                                            from.shape().rows, from.shape().cols, ScalarType::f32);
  operands.launch(DequantizeProblem{.from = as_input(from.record()), .to = to});
  return result;
}

nb::object rotate(nb::handle values, int size, nb::handle dtype, nb::handle out) {
  Operands operands("MXKernels::hadamard");
  const DenseInput from = operands.dense("values", values);
  const auto [result, to] =
      operands.result({.out = out, .dtype = dtype}, values, from.rows, from.cols, from.type);
  operands.launch(CopyProblem{.from = from, .to = to, .hadamard = size});
  return result;
}

nb::object repack(nb::handle matrix, const OptionalLayout& layout, nb::handle out) {
  Operands operands("MXKernels::repack");
  const Matrix& source = operands.matrix("matrix", matrix);
  const PackedInput from = as_input(source.record());
  nb::object result = matrix_result(operands, out, source.elements().object, from.format, from.rows,
                                    from.cols, layout);
  operands.launch(RepackProblem{.from = from, .to = operands.writable_matrix("out", result)});
  return result;
}

nb::object interleave(nb::handle gate, nb::handle up, const OptionalLayout& layout,
                      nb::handle out) {
  Operands operands("MXKernels::interleave");
  const Matrix& gates = operands.matrix("gate", gate);
  const PackedInput even = as_input(gates.record());
  const PackedInput odd = as_input(operands.matrix("up", up).record());
  if (odd.format != even.format) {
    reject(operands.call(), "gate is ", formats.of(even.format), ", but up is ",
           formats.of(odd.format));
  }
  nb::object result = matrix_result(operands, out, gates.elements().object, even.format,
                                    2 * even.rows, even.cols, layout);
  operands.launch(
      InterleaveProblem{.even = even, .odd = odd, .to = operands.writable_matrix("out", result)});
  return result;
}

}  // namespace

void bind_conversions(nb::module_& module) {
  define(module, "quantize", quantize);
  define(module, "dequantize", dequantize);
  define(module, "hadamard", rotate);
  define(module, "repack", repack);
  define(module, "interleave", interleave);
}

}  // namespace MXKernels::detail::python
