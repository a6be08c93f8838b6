#include "MXKernels/records/quantization.hpp"
#include "bindings.hpp"
#include "names.hpp"
#include "operands.hpp"

namespace MXKernels::detail::python {
namespace {

// How the caller wants a dense A quantised.
struct Quantizing {
  OptionalName format;
  OptionalName rule;
  int hadamard;

  bool is_set() const { return format || rule || hadamard != 0; }
};

Operand dense_operand(Operands& operands, const char* name, nb::handle array,
                      const Quantizing& how) {
  const char* const call = operands.call();
  Operand operand{.kind = OperandKind::weight_only, .dense = operands.dense(name, array)};
  if (how.format) {
    operand.kind = OperandKind::quantized;
    operand.quantized_to = formats.parse(call, "quantize", *how.format);
    operand.rule = rule_for(operand.quantized_to, {.rule = rules.parse(call, "rule", how.rule)});
    operand.hadamard = how.hadamard;
  } else if (how.is_set()) {
    reject(call, "rule and hadamard need quantize; to rotate a weight-only ", name,
           ", call mxkernels.hadamard first");
  }
  return operand;
}

Activation parse_activation(const char* call, OptionalName name) {
  return activations.parse(call, "activation", name).value_or(Activation::none);
}

// gemm, or grouped_gemm if there are offsets. With `only_list`, it returns their kernels instead.
nb::object multiply(nb::handle a, nb::handle b, nb::handle offsets, bool is_grouped,
                    OptionalName quantize, OptionalName rule, int hadamard, float alpha, float beta,
                    nb::handle bias, OptionalName activation, std::optional<float> swiglu_limit,
                    std::string_view accumulation, OptionalName kernel, nb::handle dtype,
                    nb::handle out, bool only_list) {
  const char* const call = is_grouped ? "MXKernels::grouped_gemm" : "MXKernels::gemm";
  Operands operands(call);
  GemmProblem problem;
  const Quantizing quantizing{.format = quantize, .rule = rule, .hadamard = hadamard};
  nb::handle like = a;
  const bool is_a_packed = nb::isinstance<Matrix>(a);
  if (is_a_packed) {
    if (quantizing.is_set()) {
      reject(call, "A is quantised already, so leave quantize, rule and hadamard unset");
    }
    const Matrix& matrix = operands.matrix("A", a);
    problem.a = {.kind = OperandKind::prequantized, .packed = as_input(matrix.record())};
    like = matrix.elements().object;
  } else {
    problem.a = dense_operand(operands, "A", a, quantizing);
  }

  problem.is_b_transposed = nb::isinstance<Transposed>(b);
  const nb::handle stored_b =
      problem.is_b_transposed ? nb::handle(nb::cast<Transposed&>(b).matrix) : b;
  problem.b = as_input(operands.matrix("B", stored_b).record());
  if (is_grouped) problem.groups = operands.offsets(offsets);

  const ProductOptions options{
      .alpha = alpha,
      .beta = beta,
      .bias = operands.optional_vector("bias", bias),
      .activation = parse_activation(call, activation),
      .swiglu_limit = swiglu_limit,
      .accumulation = accumulations.parse(call, "accumulation", accumulation),
      .kernel = kernel.value_or("")};
  if (beta != 0 && out.is_none()) reject(call, "beta scales the old C, so it needs out");

  const Index n =
      problem.is_b_transposed ? problem.b.cols : problem.b.rows / problem.groups.matrices();
  const auto [result, c] =
      operands.result({.out = out, .dtype = dtype}, like,
                      is_a_packed ? problem.a.packed.rows : problem.a.dense.rows,
                      Epilogue{.activation = options.activation}.is_gated() ? n / 2 : n,
                      is_a_packed ? ScalarType::f32 : problem.a.dense.type);
  problem.c = c;
  const Product product{
      .call = call, .problem = problem, .is_grouped = is_grouped, .options = options};

  if (only_list) {
    const Place place = operands.place();
    nb::list names;
    for (const KernelInfo& info : without_gil([&] { return list_kernels(place, product); })) {
      names.append(info.name);
    }
    return names;
  }
  if (is_grouped && out.is_none()) {  // for the rows in no group
    operands.launch(ZeroProblem{.to = static_cast<std::uint8_t*>(c.data),
                                .bytes = c.rows * c.cols * size_of(c.type)});
  }
  operands.launch(product);
  return result;
}

nb::object expert_layer(nb::handle x, nb::handle experts, nb::handle weights, nb::handle up,
                        nb::handle down, OptionalName quantize, OptionalName rule, int hadamard,
                        nb::handle up_bias, nb::handle down_bias, OptionalName activation,
                        std::optional<float> swiglu_limit, std::string_view accumulation,
                        nb::handle dtype, nb::handle out) {
  constexpr const char* call = "MXKernels::expert_layer";
  Operands operands(call);
  ExpertLayerProblem problem;
  problem.x =
      dense_operand(operands, "x", x, {.format = quantize, .rule = rule, .hadamard = hadamard});
  problem.choices = operands.choices(experts);
  problem.weights = operands.dense("weights", weights);
  problem.up = as_input(operands.matrix("up", up).record());
  problem.down = as_input(operands.matrix("down", down).record());
  const DenseInput& tokens = problem.x.dense;
  const auto [result, y] =
      operands.result({.out = out, .dtype = dtype}, x, tokens.rows, tokens.cols, tokens.type);
  problem.y = y;
  operands.launch(
      ExpertLayer{.problem = problem,
                  .up_bias = operands.optional_vector("up_bias", up_bias),
                  .down_bias = operands.optional_vector("down_bias", down_bias),
                  .activation = parse_activation(call, activation),
                  .swiglu_limit = swiglu_limit,
                  .accumulation = accumulations.parse(call, "accumulation", accumulation)});
  return result;
}

}  // namespace

void bind_products(nb::module_& module) {
  define(module, "multiply", multiply);
  define(module, "expert_layer", expert_layer);
}

}  // namespace MXKernels::detail::python
