// The x86 kernels, with B from pack, beside every peer and floor that docs/host.md quotes.
#include "common/blas_baseline.hpp"
#include "ggml_peer.hpp"
#include "host_timing.hpp"

namespace MXKernels::perf {
namespace {

// More rows than this are bound by arithmetic, and a read of B says nothing about them.
constexpr std::int64_t max_memory_bound_rows = 2;

#ifdef KOKKOS_ENABLE_SERIAL
void add_one_thread(Summary& summary, const Shape& shape, const Workload& workload,
                    const std::string& kernel) {
  const Kokkos::Serial serial;
  const GemmOptions call{.workspace = Workspace(serial), .kernel = kernel};
  const auto multiply = [=] {
    with_a(workload, [&](const auto& a) { gemm(serial, a, workload.mxfp4_b(), workload.c, call); });
  };
  Kokkos::deep_copy(workload.c, bfloat16(0));
  multiply();
  workload.check_result(kernel);
  add_call(
      summary,
      {.shape = shape.name(), .kernel = "one thread", .is_baseline = true, .flop = shape.flop()},
      multiply);
}
#endif

void add_entries(Summary& summary, const Shape& shape, const Options& options) {
  const Workspace workspace(Exec{});
  const Workload workload(shape, options);
  const std::vector<std::string> kernels = workload.kernels(options.kernel, workspace);
  for (const std::string& kernel : kernels) {
    workload.check(Exec{}, {.workspace = workspace, .kernel = kernel});
    const GemmOptions call{.workspace = workspace, .kernel = options.kernel.empty() ? "" : kernel};
    add_call(summary, {.shape = shape.name(), .kernel = kernel, .flop = shape.flop()},
             [=] { workload.multiply(Exec{}, call); });
  }
  const bool is_mxfp4 = options.b_format == detail::Format::mxfp4;
#ifdef MXKERNELS_HAS_GGML
  if (is_mxfp4) add_ggml_baseline(summary, shape, workload);
#endif
#ifdef KOKKOS_ENABLE_SERIAL
  if (is_mxfp4 && kernels.size() == 1) add_one_thread(summary, shape, workload, kernels.front());
#endif
  if (is_mxfp4 && shape.m <= max_memory_bound_rows)
    add_read_of_b(summary, shape.name(), workload.mxfp4_b());
  add_blas_baseline(summary, shape.name(), workload);
}

}  // namespace
}  // namespace MXKernels::perf

int main(int argc, char** argv) {
  namespace perf = MXKernels::perf;
  return perf::run_on_host(argc, argv, {.layout = perf::native_layout}, perf::add_entries);
}
