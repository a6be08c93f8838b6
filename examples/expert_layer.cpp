// The experts of a gpt-oss layer, in two calls whatever the routing, checked against `reference`.
// Usage: expert_layer [WIDTH [EXPERTS]]. The weights are random; gpt-oss-20b's sizes are 2880 32.
#include <Kokkos_Random.hpp>
#include <MXKernels.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>

namespace mx = MXKernels;

namespace {

using Exec = Kokkos::DefaultExecutionSpace;
using Pool = Kokkos::Random_XorShift64_Pool<Exec>;
template <class Type, class Space = Exec::memory_space>
using View = Kokkos::View<Type, Kokkos::LayoutRight, Space>;

constexpr int tokens = 12;
constexpr int experts_per_token = 4;

// All experts' weights, one after another, with a bias for each row.
template <class Space = Exec::memory_space>
struct Linear {
  mx::Matrix<mx::mxfp4, Space> weights;
  View<float*, Space> bias;
};

Linear<> random_linear(const Exec& exec, const Pool& pool, int experts, int rows, int cols) {
  const mx::Matrix<mx::mxfp4> weights(exec, "weights", experts * rows, cols);
  const View<float**> one_expert("one expert", rows, cols);
  const float limit = 4 / std::sqrt(static_cast<float>(cols));
  for (int e = 0; e < experts; ++e) {
    Kokkos::fill_random(one_expert, pool, -limit, limit);
    mx::quantize(exec, one_expert, mx::slice(weights, {e * rows, (e + 1) * rows}));
  }
  const View<float*> bias("bias", experts * rows);
  Kokkos::fill_random(bias, pool, -1.F, 1.F);
  const Linear<> linear{.weights = mx::pack(exec, weights), .bias = bias};
  exec.fence();  // before the temporaries end
  return linear;
}

// Stands in for the router's top 4.
KOKKOS_INLINE_FUNCTION bool is_routed(int token, int expert, int experts) {
  return (expert + token * token) % experts < experts_per_token;
}

// Copies each token once for each of its experts, sorted by expert. The host learns nothing of it.
void route(const Exec& exec, const View<float**>& x, const View<mx::bfloat16**>& sorted,
           const View<int*>& offsets) {
  const int experts = offsets.extent_int(0) - 1;
  Kokkos::parallel_scan(
      Kokkos::RangePolicy<Exec>(exec, 0, experts), KOKKOS_LAMBDA(int e, int& row, bool is_final) {
        for (int token = 0; token < tokens; ++token) {
          if (!is_routed(token, e, experts)) continue;
          for (int k = 0; is_final && k < x.extent_int(1); ++k)
            sorted(row, k) = mx::bfloat16(x(token, k));
          ++row;
        }
        if (is_final) offsets(e + 1) = row;
      });
}

// Returns a row for each row of x. A model then adds up each token's four, with the router's
// weights.
template <class AnyExec, class Space>
View<float**, Space> run_experts(const AnyExec& exec, const Linear<Space>& gate_up,
                                 const Linear<Space>& down, const View<mx::bfloat16**, Space>& x,
                                 const View<int*, Space>& offsets, const std::string& kernel) {
  const mx::Workspace workspace(exec);
  const View<mx::bfloat16**, Space> hidden("hidden", x.extent(0), x.extent(1));
  const View<float**, Space> y("y", x.extent(0), x.extent(1));
  mx::grouped_gemm(exec, x, gate_up.weights, hidden, offsets,
                   {.bias = gate_up.bias,
                    .activation = mx::Activation::swiglu_gpt_oss,
                    .workspace = workspace,
                    .kernel = kernel});
  mx::grouped_gemm(exec, hidden, down.weights, y, offsets,
                   {.bias = down.bias, .workspace = workspace, .kernel = kernel});
  exec.fence();
  return y;
}

template <class Type>
View<Type, Kokkos::HostSpace> on_host(const View<Type>& view) {
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, view);
}

Linear<Kokkos::HostSpace> on_host(const Linear<>& linear) {
  return {.weights = mx::create_mirror_and_copy(Kokkos::HostSpace{}, linear.weights),
          .bias = on_host(linear.bias)};
}

int run(int width, int experts) {
  const Exec exec;
  const Pool pool(1);
  // Gates are the even rows, and ups the odd ones. mx::interleave makes that of separate matrices.
  const Linear<> gate_up = random_linear(exec, pool, experts, 2 * width, width);
  const Linear<> down = random_linear(exec, pool, experts, width, width);
  const View<float**> x("x", tokens, width);
  Kokkos::fill_random(x, pool, -2.F, 2.F);

  const View<mx::bfloat16**> sorted("sorted", tokens * std::min(experts, experts_per_token), width);
  const View<int*> offsets("offsets", experts + 1);
  route(exec, x, sorted, offsets);
  const auto y = on_host(run_experts(exec, gate_up, down, sorted, offsets, ""));

  const auto expected = run_experts(Kokkos::DefaultHostExecutionSpace{}, on_host(gate_up),
                                    on_host(down), on_host(sorted), on_host(offsets), "reference");
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    error += std::pow(y.data()[i] - expected.data()[i], 2);
    norm += std::pow(expected.data()[i], 2);
  }
  // The two may round a few hidden values to neighbouring bfloat16s.
  const bool agrees = std::sqrt(error / norm) < 1e-3;
  std::printf("relative difference %.1e: %s the reference\n", std::sqrt(error / norm),
              agrees ? "matches" : "DIFFERS from");
  return agrees ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  return run(argc > 1 ? std::stoi(argv[1]) : 288, argc > 2 ? std::stoi(argv[2]) : 32);
}
