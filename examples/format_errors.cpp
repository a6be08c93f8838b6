// What each format costs one product, with and without a rotation. The weights are Gaussian. The
// activations are like a language model's: the columns differ in size, and a few are outliers.
#include <MXKernels.hpp>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

namespace mx = MXKernels;

namespace {

using Host = Kokkos::DefaultHostExecutionSpace;
using Floats = Kokkos::View<float**, Kokkos::LayoutRight, Kokkos::HostSpace>;

constexpr int m = 64, n = 256, k = 1024;

struct Layer {
  Floats a{"A", m, k};
  Floats weights{"weights", n, k};
  std::vector<double> exact = std::vector<double>(m * n);

  Layer() {
    std::mt19937 random(1);
    std::normal_distribution<float> normal;
    for (int col = 0; col < k; ++col) {
      const float gain = std::exp(normal(random) / 2) * (col % 256 == 0 ? 30.F : 1.F);
      for (int row = 0; row < m; ++row) a(row, col) = gain * normal(random);
      for (int row = 0; row < n; ++row) weights(row, col) = normal(random);
    }
    for (int i = 0; i < m * n; ++i) {
      for (int col = 0; col < k; ++col) exact[i] += double{a(i / n, col)} * weights(i % n, col);
    }
  }

  // The norm of the difference over the norm of the exact product.
  double percent_off(const Floats& c) const {
    double error = 0, signal = 0;
    for (int i = 0; i < m * n; ++i) {
      error += std::pow(c(i / n, i % n) - exact[i], 2);
      signal += exact[i] * exact[i];
    }
    return 100 * std::sqrt(error / signal);
  }
};

template <class Format>
void print_row(const char* name, const Layer& layer) {
  const Host host;
  const mx::Matrix<Format, Kokkos::HostSpace> own(host, "own", n, k);
  const mx::Matrix<mx::mxfp4, Kokkos::HostSpace> fp4(host, "fp4", n, k);
  const Floats c("C", m, n);
  const auto print_error = [&](const auto& a, const auto& b, int hadamard) {
    mx::quantize(host, layer.weights, b, {.hadamard = hadamard});
    mx::gemm(host, a, b, c);
    host.fence();
    std::printf("%12.1f%%", layer.percent_off(c));
  };

  std::printf("%-11s", name);
  print_error(layer.a, own, 0);
  for (const int hadamard : {0, 32}) {
    print_error(mx::quantized<Format>(layer.a, {.hadamard = hadamard}), own, hadamard);
  }
  for (const int hadamard : {0, 32}) {
    print_error(mx::quantized<Format>(layer.a, {.hadamard = hadamard}), fp4, hadamard);
  }
  std::printf("\n");
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Layer layer;
  std::printf("%24s%13s%13s%13s%13s\n", "as B alone", "as A and B", "rotated", "x mxfp4 B",
              "rotated");
  print_row<mx::mxfp4>("mxfp4", layer);
  print_row<mx::mxfp6>("mxfp6", layer);
  print_row<mx::mxfp6_e3m2>("mxfp6_e3m2", layer);
  print_row<mx::mxfp8>("mxfp8", layer);
  print_row<mx::mxfp8_e5m2>("mxfp8_e5m2", layer);
  print_row<mx::mxint8>("mxint8", layer);
}
