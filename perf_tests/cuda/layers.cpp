// Whole layers: a fused epilogue, and a mixture of experts.
#include <algorithm>
#include <numeric>
#include <random>

#include "bench.hpp"
#include "cublas_peer.hpp"
#include "device_memory.hpp"
#include "graph_timing.hpp"
#include "plain_kernels.hpp"

namespace MXKernels::perf {
namespace {

// Checks `call(copy, c, options)` against the portable kernel, and enters it.
template <class Call>
void add_checked(Bench& bench, const Entry& entry, int copies, const RowMajor<bfloat16>& c,
                 GemmOptions options, const Call& call) {
  const RowMajor<bfloat16> expected("expected", c.extent(0), c.extent(1));
  Kokkos::fence();
  options.kernel = "portable";
  call(0, expected, options);
  options.kernel = "";
  options.workspace = bench.workspace;
  check(cudaMemsetAsync(c.data(), 0xFF, c.size() * sizeof(bfloat16), bench.stream));
  call(0, c, options);
  if (!(relative_error(bench.stream, record_of(c), record_of(expected)) < 0x1p-8)) {
    throw std::runtime_error(entry.kernel + " is wrong on " + entry.shape);
  }
  add_graph(bench.summary, entry, bench.stream, copies, [=](int copy) { call(copy, c, options); });
}

// Every expert gets a row while they last, and the rest follow Zipf's law.
std::vector<std::int64_t> uneven_offsets(std::int64_t rows, int experts) {
  std::vector<double> popularity(experts);
  for (int rank = 0; rank < experts; ++rank) popularity[rank] = 1.0 / (rank + 1);
  std::mt19937 random(1);
  std::discrete_distribution<int> rank_of(popularity.begin(), popularity.end());
  std::vector<std::int64_t> sizes(experts);
  for (std::int64_t row = 0; row < rows; ++row) ++sizes[row < experts ? row : rank_of(random)];
  std::shuffle(sizes.begin(), sizes.end(), random);
  std::vector<std::int64_t> offsets(experts + 1);
  std::partial_sum(sizes.begin(), sizes.end(), offsets.begin() + 1);
  return offsets;
}

}  // namespace

void add_epilogues(Bench& bench, const Shape& shape) {
  const Workload workload(shape, bench.options);
  const std::vector<Workload> copies = copies_of(bench, workload, shape.n);
  const auto bias = Kokkos::subview(random_normal(1, shape.n, 4), 0, Kokkos::ALL);
  const auto add = [&](const std::string& name, const GemmOptions& options, std::int64_t cols) {
    add_checked(bench,
                {.shape = shape.name(),
                 .kernel = name,
                 .is_baseline = name == "plain",
                 .flop = shape.flop()},
                static_cast<int>(copies.size()), RowMajor<bfloat16>("C", shape.m, cols), options,
                [copies, exec = bench.exec](int copy, const auto& c, const GemmOptions& chosen) {
                  with_a(copies[copy],
                         [&](const auto& a) { gemm(exec, a, copies[copy].mxfp4_b(), c, chosen); });
                });
  };
  add("plain", {}, shape.n);
  add("bias, ReLU", {.bias = bias, .activation = Activation::relu}, shape.n);
  add("bias, GELU", {.bias = bias, .activation = Activation::gelu}, shape.n);
  add("bias, SwiGLU", {.bias = bias, .activation = Activation::swiglu_gpt_oss}, shape.n / 2);
}

void add_experts(Bench& bench, const Shape& shape, int experts) {
  const std::vector<std::int64_t> offsets = uneven_offsets(shape.m, experts);
  const Kokkos::View<std::int64_t*> on_device("offsets", offsets.size());
  Kokkos::deep_copy(on_device, Kokkos::View<const std::int64_t*, Kokkos::HostSpace>(
                                   offsets.data(), offsets.size()));

  const Workload workload({shape.m, experts * shape.n, shape.k}, bench.options);
  const std::int64_t used_rows = std::min<std::int64_t>(experts, shape.m) * shape.n;
  const std::vector<Workload> copies = copies_of(bench, workload, used_rows);
  const RowMajor<bfloat16> c("C", shape.m, shape.n);
  add_checked(
      bench, {.shape = shape.name(), .kernel = "grouped_gemm", .flop = shape.flop()},
      static_cast<int>(copies.size()), c, {},
      [copies, on_device, exec = bench.exec](int copy, const auto& to, const GemmOptions& chosen) {
        with_a(copies[copy], [&](const auto& a) {
          grouped_gemm(exec, a, copies[copy].mxfp4_b(), to, on_device, chosen);
        });
      });
  const RowMajor<float> a = workload.values_of_a();
  const RowMajor<float> b = workload.values_of_b();
  add_cublas_peers(bench.summary, bench.stream, bench.cold_bytes,
                   {shape, a.data(), b.data(), record_of(c), offsets});
  add_read(bench, shape, used_rows);
}

}  // namespace MXKernels::perf
