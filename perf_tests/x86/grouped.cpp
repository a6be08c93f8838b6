// A mixture-of-experts layer with its bias, beside a read of its weights and a loop of gemm calls.
// In a shape, M counts the rows of all the experts, and N the weights of one.
#include "host_timing.hpp"
#include "layer_check.hpp"

namespace MXKernels::perf {
namespace {

constexpr std::int64_t experts = 32;
using Offsets = Kokkos::View<std::int64_t*, Exec::memory_space>;

Offsets even_offsets(std::int64_t rows) {
  const Offsets offsets("offsets", experts + 1);
  for (std::int64_t e = 0; e <= experts; ++e) offsets(e) = rows * e / experts;
  return offsets;
}

// One row each, and all the rest to the first.
Offsets skewed_offsets(std::int64_t rows) {
  const Offsets offsets("offsets", experts + 1);
  for (std::int64_t e = 1; e <= experts; ++e) {
    offsets(e) = std::max<std::int64_t>(rows - (experts - e), 0);
  }
  return offsets;
}

struct Layer {
  Layer(const Shape& shape, const Options& options)
      : workload(shape, options),
        stacked(Exec{}, "stacked", experts * shape.n, shape.k, options.layout),
        call{.bias = {}, .workspace = Workspace(Exec{})} {
    if (!options.kernel.empty()) call.kernel = workload.kernels(options.kernel, call.workspace)[0];
    // Each expert's values are the last one's, a row further on.
    const RowMajor<bfloat16> values = random_normal(shape.n + experts, shape.k, 2);
    const auto bias = random_bias(stacked.rows());
    for (std::int64_t e = 0; e < experts; ++e) {
      const std::pair rows{e * shape.n, (e + 1) * shape.n};
      weights.push_back(slice(stacked, rows));
      quantize(Exec{}, Kokkos::subview(values, std::pair{e, e + shape.n}, Kokkos::ALL), weights[e]);
      call.bias = Kokkos::subview(bias, rows);
      calls.push_back(call);
    }
    call.bias = bias;
  }

  void multiply_grouped(const Offsets& offsets) const {
    with_a(workload,
           [&](const auto& a) { grouped_gemm(Exec{}, a, stacked, workload.c, offsets, call); });
  }

  void multiply_in_a_loop(const Offsets& offsets) const {
    for (std::int64_t e = 0; e < experts; ++e) {
      const std::pair rows{offsets(e), offsets(e + 1)};
      const RowMajor<bfloat16> c = Kokkos::subview(workload.c, rows, Kokkos::ALL);
      with_rows_of_a(workload, rows,
                     [&](const auto& a) { gemm(Exec{}, a, weights[e], c, calls[e]); });
    }
  }

  void check(const Offsets& offsets) const {
    Kokkos::deep_copy(workload.c, bfloat16(0));
    multiply_grouped(offsets);
    for (const std::int64_t e : {std::int64_t{0}, experts / 2, experts - 1}) {
      if (offsets(e) == offsets(e + 1)) continue;
      check_row(workload, offsets(e + 1) - 1, weights[e], workload.c, calls[e]);
    }
  }

  Workload workload;
  Matrix<mxfp4> stacked;
  GemmOptions call;
  // The same, expert by expert.
  std::vector<Matrix<mxfp4>> weights;
  std::vector<GemmOptions> calls;
};

void add_entries(Summary& summary, const Shape& shape, const Options& options) {
  const auto layer = std::make_shared<const Layer>(shape, options);
  const auto add_routing = [&](const std::string& name, const Offsets& offsets) {
    layer->check(offsets);
    add_call(summary, {.shape = name, .kernel = "grouped_gemm", .flop = shape.flop()},
             [=] { layer->multiply_grouped(offsets); });
    add_call(summary, {.shape = name, .kernel = "loop of gemm", .is_baseline = true},
             [=] { layer->multiply_in_a_loop(offsets); });
    add_read_of_b(summary, name, layer->stacked);
  };
  add_routing(shape.name() + " even", even_offsets(shape.m));
  add_routing(shape.name() + " skewed", skewed_offsets(shape.m));
}

}  // namespace
}  // namespace MXKernels::perf

int main(int argc, char** argv) {
  namespace perf = MXKernels::perf;
  return perf::run_on_host(
      argc, argv, {.shapes = {{.m = 128, .n = 5760, .k = 2880}}, .layout = perf::native_layout},
      perf::add_entries);
}
