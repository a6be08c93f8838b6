#include "runtime.hpp"

#include "MXKernels/expert_layer.hpp"
#include "MXKernels/gemm.hpp"
#include "lanes.hpp"

namespace MXKernels::detail::python {
namespace {

template <class Problem>
void convert(void (*call)(const Instance&, const Problem&), const Place& place,
             const Problem& problem) {
  run_on_lane(place, [&](const Lane& lane) { call(lane.instance, problem); });
}

// The bindings have checked where the bias lies, so its View names no memory space.
Bias as_bias(const std::optional<DenseInput>& bias) {
  if (!bias) return {};
  const auto wrap = [&]<class T>(Tag<T>) {
    using View = Kokkos::View<const T*, Kokkos::LayoutStride, Kokkos::AnonymousSpace>;
    return Bias(View(static_cast<const T*>(bias->data),
                     Kokkos::LayoutStride(bias->cols, bias->col_stride)));
  };
  return with_scalar_type(bias->type, wrap);
}

// Does what the public templates do once they have their records.
template <class Call>
void with_product(const Place& place, const Product& product, const Call& call) {
  const auto task = [&](const Lane& lane) {
    const ProductOptions& given = product.options;
    const GemmOptions options{.alpha = given.alpha,
                              .beta = given.beta,
                              .bias = as_bias(given.bias),
                              .activation = given.activation,
                              .swiglu_limit = given.swiglu_limit,
                              .accumulation = given.accumulation,
                              .workspace = lane.workspace,
                              .kernel = std::string(given.kernel)};
    GemmProblem problem = product.problem;
    if (product.is_grouped) check_offsets(product.call, problem.groups, problem.m());
    set_options(product.call, lane.instance, options, problem);
    call(product.call, lane.instance, problem, options);
  };
  run_on_lane(place, task);
}

}  // namespace

Packing native_packing_at(const Place& place) {
  Packing packing{};
  run_on_lane(place, [&](const Lane& lane) { packing = native_packing(lane.instance); });
  return packing;
}

void run(const Place& place, const QuantizeProblem& problem) {
  convert(run_quantize, place, problem);
}

void run(const Place& place, const DequantizeProblem& problem) {
  convert(run_dequantize, place, problem);
}

void run(const Place& place, const CopyProblem& problem) { convert(run_hadamard, place, problem); }

void run(const Place& place, const RepackProblem& problem) { convert(run_repack, place, problem); }

void run(const Place& place, const InterleaveProblem& problem) {
  convert(run_interleave, place, problem);
}

void run(const Place& place, const ZeroProblem& problem) {
  run_on_lane(place,
              [&](const Lane& lane) { run_zero_fill(lane.instance, problem.to, problem.bytes); });
}

void run(const Place& place, const Product& product) { with_product(place, product, run_gemm); }

std::vector<KernelInfo> list_kernels(const Place& place, const Product& product) {
  std::vector<KernelInfo> kernels;
  with_product(place, product,
               [&](const auto&... arguments) { kernels = list_gemm_kernels(arguments...); });
  return kernels;
}

void run(const Place& place, const ExpertLayer& layer) {
  run_on_lane(place, [&](const Lane& lane) {
    run_expert_layer(lane.instance, layer.problem,
                     {.up_bias = as_bias(layer.up_bias),
                      .down_bias = as_bias(layer.down_bias),
                      .activation = layer.activation,
                      .swiglu_limit = layer.swiglu_limit,
                      .accumulation = layer.accumulation,
                      .workspace = lane.workspace});
  });
}

}  // namespace MXKernels::detail::python
