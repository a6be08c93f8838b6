// The instance's dequantiser expands a panel of B's rows into the workspace, and the vendor's
// library multiplies by it. The core's passes do everything else.
#include "blas.hpp"

#include "backends/blas/dense_gemm.hpp"
#include "core/choice.hpp"
#include "core/errors.hpp"
#include "core/pass.hpp"
#include "core/slab.hpp"
#include "platform.hpp"

namespace MXKernels::detail {
namespace {

// The other half is for the passes round the kernel.
constexpr Index max_panel_bytes = default_workspace_bytes / 2;

// Where `rows` rows of B are expanded. A host's dequantiser is faster along them.
DenseOutput panel_for(const GemmProblem& problem, Index rows, const Device& device, Arena& arena) {
  const ScalarType type = problem.c.type;
  if (problem.is_b_transposed || is_host(device.architecture)) {
    return arena.dense(type, rows, problem.b.cols);
  }
  return blas::transposed(arena.dense(type, problem.b.cols, rows));
}

template <class Void>
Dense<Void> cols_of(const Dense<Void>& matrix, Interval cols) {
  return blas::transposed(rows_of(blas::transposed(matrix), cols));
}

// BLAS would skip the product at alpha = 0, and so lose a NaN; and it may round beta * C again for
// each part of K. So those are left to the epilogue pass too.
std::optional<KernelPlan> plan_panels(const GemmProblem& problem, const Device& device) {
  if (problem.epilogue.alpha != 1 || problem.epilogue.has_bias() ||
      problem.a.dense.type != problem.c.type || !blas::is_operand(problem.a.dense) ||
      !blas::is_operand(problem.c)) {
    return {};
  }
  const Index row_bytes = round_up(problem.b.cols, 8) * size_of(problem.c.type);
  const Index runs = ceil_div(problem.b.rows, packed_slab_alignment);
  const Index max_runs = larger<Index>(max_panel_bytes / row_bytes / packed_slab_alignment, 1);
  const Index rows =
      smaller(ceil_div(runs, ceil_div(runs, max_runs)) * packed_slab_alignment, problem.b.rows);
  Arena arena(nullptr);
  if (!blas::is_operand(panel_for(problem, rows, device, arena))) return {};
  return KernelPlan({.workspace_bytes = arena.used()}, rows);
}

void launch_panels(const GemmProblem& problem, const KernelPlan& plan, const Context& context) {
  const Platform platform = platform_of(*context.instance);
  const auto panel_rows = plan.choices<Index>();
  for (Index first = 0; first < problem.b.rows; first += panel_rows) {
    const Interval rows{first, smaller(first + panel_rows, problem.b.rows)};
    Arena arena(context.scratch.data);
    const DenseOutput panel = panel_for(problem, rows.size(), context.device, arena);
    run_pass(DequantizeProblem{.from = rows_of(problem.b, rows), .to = panel}, platform);

    const DenseInput& a = problem.a.dense;
    const DenseInput b = as_input(panel);
    blas::multiply(problem.is_b_transposed
                       ? blas::DenseProduct{cols_of(a, rows), blas::transposed(b), problem.c,
                                            /*accumulates=*/first > 0}
                       : blas::DenseProduct{a, b, cols_of(problem.c, rows)},
                   *context.instance);
  }
}

constexpr GemmKernel panel_kernel{blas_name,
                                  {.architectures = Set<Architecture>::all(),
                                   .a_kinds = {OperandKind::weight_only},
                                   .a_types = {ScalarType::f32, ScalarType::f64},
                                   .b_formats = Set<Format>::all(),
                                   .c_types = {ScalarType::f32, ScalarType::f64},
                                   .activations = {Activation::none},
                                   .features = {Feature::transposed_b}},
                                  plan_panels,
                                  launch_panels};

}  // namespace

std::optional<CallPlan> plan_blas(const GemmProblem& problem, const Platform& platform) {
  if (!blas::is_available(*platform.context.instance) || problem.groups.count > 0) return {};
  if (problem.m() == 0 || problem.n() == 0 || problem.k() == 0) {
    return plan_call(platform.portable->gemm.front(), {}, problem, platform);
  }
  const bool quantizes = problem.a.kind == OperandKind::quantized;
  for (const bool has_epilogue : {false, true}) {
    for (const Route& route : {Route{.has_epilogue = has_epilogue},
                               Route{quantizes, problem.a.sum_type(), has_epilogue}}) {
      if (auto plan = plan_call(panel_kernel, route, problem, platform)) return plan;
    }
  }
  return {};
}

CallPlan choose_blas(const char* call, const GemmProblem& problem, const Platform& platform) {
  if (!blas::is_available(*platform.context.instance)) {
    reject(call, "kernel \"blas\" is not available on this instance: it needs ",
           "MXKernels_ENABLE_BLAS, a Kokkos Kernels that was built with the vendor's BLAS for the ",
           "execution space and, of several GPUs, the default one");
  }
  if (problem.groups.count > 0) {
    reject(call, "kernel \"blas\" takes no groups, since the host would have to read the offsets");
  }
  const std::optional<CallPlan> plan = plan_blas(problem, platform);
  if (!plan) {
    reject(call, "kernel \"blas\" needs extents below 2^31, but this call is ", problem.m(), " x ",
           problem.n(), " x ", problem.k());
  }
  require_workspace(call, blas_name, *plan, platform);
  return *plan;
}

}  // namespace MXKernels::detail
