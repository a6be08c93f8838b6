// What a bias and each activation cost. They stand as baselines, so a ratio is their time over the
// plain product's.
#include <chrono>

#include "host_timing.hpp"
#include "layer_check.hpp"

namespace MXKernels::perf {
namespace {

constexpr std::pair<const char*, Activation> activations[] = {
    {"none", Activation::none},     {"relu", Activation::relu},
    {"gelu", Activation::gelu},     {"silu", Activation::silu},
    {"tanh", Activation::tanh},     {"sigmoid", Activation::sigmoid},
    {"swiglu", Activation::swiglu}, {"swiglu_gpt_oss", Activation::swiglu_gpt_oss}};

// A manual clock spares the pause between different libraries, so that many short repetitions can
// be interleaved: the differences here are smaller than a machine's drift.
void add_product(Summary& summary, const Entry& entry, const Workload& workload,
                 const RowMajor<bfloat16>& c, const GemmOptions& options) {
  const auto time = [=](benchmark::State& state) {
    with_rows_of_a(workload, {0, c.extent_int(0)}, [&](const auto& a) {
      gemm(Exec{}, a, workload.b, c, options);  // another shape has had the caches
      while (state.KeepRunning()) {
        const auto start = std::chrono::steady_clock::now();
        gemm(Exec{}, a, workload.b, c, options);
        state.SetIterationTime(
            std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
      }
    });
  };
  Kokkos::deep_copy(c, bfloat16(0));
  with_rows_of_a(workload, {0, c.extent_int(0)},
                 [&](const auto& a) { gemm(Exec{}, a, workload.b, c, options); });
  check_row(workload, c.extent_int(0) - 1, workload.b, c, options);
  summary.add(entry, time, Summary::Clock::manual);
}

void add_entries(Summary& summary, const Shape& shape, const Options& options) {
  const Workspace workspace(Exec{});
  const Workload workload(shape, options.a, options.layout);
  const std::string kernel = workload.kernels(options.kernel, workspace).front();
  GemmOptions call{.workspace = workspace, .kernel = kernel};
  add_product(summary, {.shape = shape.name(), .kernel = kernel, .flop = shape.flop()}, workload,
              workload.c, call);

  call.bias = random_bias(shape.n);
  const RowMajor<bfloat16> gated_c("gated C", shape.m, shape.n / 2);
  for (const auto& [name, activation] : activations) {
    const bool is_gated = detail::Epilogue{.activation = activation}.is_gated();
    if (is_gated && shape.n % 2 != 0) continue;
    call.activation = activation;
    add_product(summary,
                {.shape = shape.name(), .kernel = std::string("bias+") + name, .is_baseline = true},
                workload, is_gated ? gated_c : workload.c, call);
  }
}

}  // namespace
}  // namespace MXKernels::perf

int main(int argc, char** argv) {
  namespace perf = MXKernels::perf;
  return perf::run_on_host(argc, argv, {.layout = perf::native_layout}, perf::add_entries);
}
