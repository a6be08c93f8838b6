#include "route.hpp"

#include <utility>

#include "slab.hpp"

namespace MXKernels::detail {
namespace {

constexpr std::string_view quantize_name = "quantize+";
constexpr std::string_view epilogue_name = "+epilogue";
constexpr std::pair<ScalarType, std::string_view> dense_names[] = {
    {ScalarType::bf16, "to_bf16+"}, {ScalarType::f32, "to_f32+"}, {ScalarType::f64, "to_f64+"}};

void keep_only(Interval rows, Steps& steps, Arena& arena) {
  GemmProblem& product = steps.product;
  if (product.a.kind == OperandKind::prequantized) {
    product.a.packed = rows_of(product.a.packed, rows);
  } else {
    product.a.dense = rows_of(product.a.dense, rows);
  }
  product.c = rows_of(product.c, rows);
  if (const Index groups = product.groups.count; groups > 0) {
    auto* offsets = arena.take<std::int64_t>((groups + 1) * Index{sizeof(std::int64_t)});
    steps.rebase = {.from = product.groups, .rows = rows, .to = offsets};
    product.groups = {.offsets = offsets, .count = groups, .is_wide = true};
  }
}

void quantize_a(Packing scales, Steps& steps, Arena& arena) {
  Operand& a = steps.product.a;
  const PackedOutput to = arena.packed(a.format(), scales, a.dense.rows, a.dense.cols);
  steps.quantize = {.from = a.dense, .to = to, .rule = a.rule, .hadamard = a.hadamard};
  a = {.kind = OperandKind::prequantized, .packed = as_input(to)};
}

void make_a_dense(ScalarType type, Steps& steps, Arena& arena) {
  Operand& a = steps.product.a;
  const DenseOutput to = arena.dense(type, steps.product.m(), steps.product.k());
  if (a.kind == OperandKind::prequantized) {
    steps.dequantize = {.from = a.packed, .to = to};
    a = {.kind = OperandKind::weight_only};
  } else {
    steps.copy = {.from = a.dense, .to = to, .hadamard = std::exchange(a.hadamard, 0)};
  }
  a.dense = as_input(to);
}

void defer_epilogue(Steps& steps, Arena& arena) {
  GemmProblem& product = steps.product;
  const DenseOutput accumulators = arena.dense(product.a.sum_type(), product.m(), product.n());
  steps.epilogue = {.from = as_input(accumulators),
                    .to = std::exchange(product.c, accumulators),
                    .epilogue = std::exchange(product.epilogue, {}),
                    .groups = product.groups};
}

}  // namespace

bool suits(const Route& route, const Operand& a) {
  if (route.quantizes) return a.kind == OperandKind::quantized;
  // Within the contract's range of scales, every quantised value is a bfloat16.
  if (!route.dense_type || a.kind == OperandKind::prequantized) return true;
  if (a.hadamard != 0) return route.dense_type == ScalarType::f32;  // the type of a rotation
  return *route.dense_type == a.dense.type || size_of(*route.dense_type) > size_of(a.dense.type);
}

std::string name_of(const Route& route, std::string_view kernel) {
  std::string name(route.quantizes ? quantize_name : "");
  for (const auto& [type, prefix] : dense_names) {
    if (route.dense_type == type) name += prefix;
  }
  return name.append(kernel).append(route.has_epilogue ? epilogue_name : "");
}

RouteAndKernel parse_name(std::string_view name) {
  const auto take = [&](std::string_view prefix) {
    const bool is_there = name.starts_with(prefix);
    if (is_there) name.remove_prefix(prefix.size());
    return is_there;
  };
  Route route{.quantizes = take(quantize_name)};
  for (const auto& [type, prefix] : dense_names) {
    if (!route.dense_type && take(prefix)) route.dense_type = type;
  }
  route.has_epilogue = name.ends_with(epilogue_name);
  if (route.has_epilogue) name.remove_suffix(epilogue_name.size());
  return {.route = route, .kernel = name};
}

Steps steps_for(const GemmProblem& whole, const Route& route, Interval rows, const Backend& backend,
                std::byte* workspace) {
  Steps steps{.product = whole};
  Arena arena(workspace);
  if (rows.size() < whole.m()) keep_only(rows, steps, arena);
  if (route.quantizes) quantize_a(backend.staged_scales, steps, arena);
  if (route.dense_type) make_a_dense(*route.dense_type, steps, arena);
  if (route.has_epilogue) defer_epilogue(steps, arena);
  steps.staged_bytes = arena.used();
  return steps;
}

}  // namespace MXKernels::detail
