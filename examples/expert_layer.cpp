// A whole layer of gpt-oss's mixture of experts: the router, then one call for all the rest.
// Usage: expert_layer [WIDTH [EXPERTS]]. The weights are random; gpt-oss-20b's sizes are 2880 32.
#include <Kokkos_Random.hpp>
#include <MXKernels.hpp>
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
constexpr int top = 4;

// All experts' weights, one after another, with a bias for each row.
struct Linear {
  mx::Matrix<mx::mxfp4> weights;
  View<float*> bias;
};

Linear random_linear(const Exec& exec, const Pool& pool, int experts, int rows, int cols) {
  const mx::Matrix<mx::mxfp4> weights(exec, "weights", experts * rows, cols);
  const View<float**> one_expert("one expert", rows, cols);
  const float limit = 4 / std::sqrt(static_cast<float>(cols));
  for (int e = 0; e < experts; ++e) {
    Kokkos::fill_random(one_expert, pool, -limit, limit);
    mx::quantize(exec, one_expert, mx::slice(weights, {e * rows, (e + 1) * rows}));
  }
  const View<float*> bias("bias", experts * rows);
  Kokkos::fill_random(bias, pool, -1.F, 1.F);
  const Linear linear{.weights = mx::pack(exec, weights), .bias = bias};
  exec.fence();  // before the temporaries end
  return linear;
}

// Each token takes the experts with the largest logits, weighted by the softmax of those. A router
// is never quantised, since small errors would change its choices.
void route(const Exec& exec, const View<float**>& x, const View<float**>& router,
           const View<int**>& choices, const View<float**>& weights) {
  Kokkos::parallel_for(
      Kokkos::RangePolicy<Exec>(exec, 0, tokens), KOKKOS_LAMBDA(int t) {
        float best[top];
        for (int c = 0; c < top; ++c) {
          best[c] = -INFINITY;
          choices(t, c) = -1;  // dropped, if there are too few experts
        }
        for (int e = 0; e < router.extent_int(0); ++e) {
          float logit = 0;
          for (int k = 0; k < x.extent_int(1); ++k) logit += router(e, k) * x(t, k);
          int c = top;
          for (; c > 0 && logit > best[c - 1]; --c) {
            if (c < top) best[c] = best[c - 1], choices(t, c) = choices(t, c - 1);
          }
          if (c < top) best[c] = logit, choices(t, c) = e;
        }
        float total = 0;
        for (const float logit : best) total += expf(logit - best[0]);
        for (int c = 0; c < top; ++c) weights(t, c) = expf(best[c] - best[0]) / total;
      });
}

template <class Type>
View<Type, Kokkos::HostSpace> on_host(const View<Type>& view) {
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, view);
}

// The same layer by its definition, a token and an expert at a time, with the reference kernel.
auto reference_layer(const View<float**, Kokkos::HostSpace>& x,
                     const View<int**, Kokkos::HostSpace>& choices,
                     const View<float**, Kokkos::HostSpace>& weights, const Linear& gate_up,
                     const Linear& down) {
  const Kokkos::DefaultHostExecutionSpace host;
  const int width = x.extent_int(1);
  const auto up_weights = mx::create_mirror_and_copy(host, gate_up.weights);
  const auto down_weights = mx::create_mirror_and_copy(host, down.weights);
  const auto up_bias = on_host(gate_up.bias);
  const auto down_bias = on_host(down.bias);
  const View<float**, Kokkos::HostSpace> hidden("hidden", 1, width);
  const View<float**, Kokkos::HostSpace> out("out", 1, width);
  const View<float**, Kokkos::HostSpace> y("y", tokens, width);
  for (int t = 0; t < tokens; ++t) {
    for (int c = 0; c < top && choices(t, c) >= 0; ++c) {
      const std::pair down_rows(choices(t, c) * width, (choices(t, c) + 1) * width);
      const std::pair up_rows(2 * down_rows.first, 2 * down_rows.second);
      mx::gemm(host, Kokkos::subview(x, std::pair(t, t + 1), Kokkos::ALL),
               mx::slice(up_weights, up_rows), hidden,
               {.bias = Kokkos::subview(up_bias, up_rows),
                .activation = mx::Activation::swiglu_gpt_oss,
                .kernel = "reference"});
      mx::gemm(host, hidden, mx::slice(down_weights, down_rows), out,
               {.bias = Kokkos::subview(down_bias, down_rows), .kernel = "reference"});
      host.fence();
      for (int j = 0; j < width; ++j) y(t, j) += weights(t, c) * out(0, j);
    }
  }
  return y;
}

int run(int width, int experts) {
  const Exec exec;
  const Pool pool(1);
  // Gates are the even rows, and ups the odd ones. mx::interleave makes that of separate matrices.
  const Linear gate_up = random_linear(exec, pool, experts, 2 * width, width);
  const Linear down = random_linear(exec, pool, experts, width, width);
  const View<float**> router("router", experts, width);
  const View<float**> x("x", tokens, width);
  Kokkos::fill_random(router, pool, -.1F, .1F);
  Kokkos::fill_random(x, pool, -2.F, 2.F);

  const mx::Workspace workspace(exec);
  const View<int**> choices("choices", tokens, top);
  const View<float**> weights("weights", tokens, top);
  const View<float**> y("y", tokens, width);
  route(exec, x, router, choices, weights);
  mx::expert_layer(exec, x, choices, weights, gate_up.weights, down.weights, y,
                   {.up_bias = gate_up.bias,
                    .down_bias = down.bias,
                    .activation = mx::Activation::swiglu_gpt_oss,
                    .workspace = workspace});
  exec.fence();

  const auto result = on_host(y);
  const auto expected =
      reference_layer(on_host(x), on_host(choices), on_host(weights), gate_up, down);
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < result.size(); ++i) {
    error += std::pow(result.data()[i] - expected.data()[i], 2);
    norm += std::pow(expected.data()[i], 2);
  }
  const bool agrees = std::sqrt(error / norm) < 1e-4;
  std::printf("relative difference %.1e: %s the reference\n", std::sqrt(error / norm),
              agrees ? "matches" : "DIFFERS from");
  return agrees ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const int width = argc > 1 ? std::stoi(argv[1]) : 288;
  const int experts = argc > 2 ? std::stoi(argv[2]) : 32;
  if (width < 32 || width % 32 != 0 || experts < 1) {
    std::puts("WIDTH must be a multiple of 32, and there must be an expert");
    return 2;
  }
  return run(width, experts);
}
