// What a bias and each activation cost, as their time over the plain product's.
#include "layer_check.hpp"
#include "paired_timing.hpp"

namespace MXKernels::perf {
namespace {

constexpr std::pair<const char*, Activation> activations[] = {
    {"bias alone", Activation::none}, {"relu", Activation::relu},
    {"gelu", Activation::gelu},       {"silu", Activation::silu},
    {"tanh", Activation::tanh},       {"sigmoid", Activation::sigmoid},
    {"swiglu", Activation::swiglu},   {"swiglu_gpt_oss", Activation::swiglu_gpt_oss}};

void multiply(const Workload& workload, const RowMajor<bfloat16>& c, const GemmOptions& options) {
  with_a(workload, [&](const auto& a) { gemm(Exec{}, a, workload.mxfp4_b(), c, options); });
}

double cost_of(const Workload& workload, const GemmOptions& plain, const GemmOptions& layer) {
  const bool is_gated = detail::Epilogue{.activation = layer.activation}.is_gated();
  const RowMajor<bfloat16> c("C", workload.c.extent(0), workload.c.extent(1) / (is_gated ? 2 : 1));
  const double cost = median_time_ratio([&] { multiply(workload, c, layer); },
                                        [&] { multiply(workload, workload.c, plain); });
  check_row(workload, c.extent_int(0) - 1, workload.mxfp4_b(), c, layer);
  return cost;
}

Ratios measure_costs(const Shape& shape, const Options& options) {
  const Workspace workspace(Exec{});
  const Workload workload(shape, options);
  const GemmOptions plain{.workspace = workspace,
                          .kernel = workload.kernels(options.kernel, workspace).front()};
  GemmOptions layer = plain;
  layer.bias = random_bias(shape.n);
  Ratios costs;
  for (const auto& [name, activation] : activations) {
    layer.activation = activation;
    costs.emplace_back(name, cost_of(workload, plain, layer));
  }
  return costs;
}

}  // namespace
}  // namespace MXKernels::perf

int main(int argc, char** argv) {
  namespace perf = MXKernels::perf;
  return perf::print_ratios(argc, argv, {.layout = perf::native_layout}, perf::measure_costs);
}
