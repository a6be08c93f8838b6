// Multiplies by one layer of a checkpoint, and checks the product against the host's reference.
// Usage: validated_layer CHECKPOINT MATRIX
#include <MXKernels_IO.hpp>
#include <cmath>
#include <cstdio>
#include <random>

namespace mx = MXKernels;

template <class T>
using View = Kokkos::View<T**, Kokkos::LayoutRight>;

namespace {

double error_of_layer(const mx::io::Checkpoint& model, const char* name) {
  // Once: load the weights, and lay them out for this device.
  const Kokkos::DefaultExecutionSpace exec;
  const mx::Quantization input = model.matrices().at(name).input;
  const auto stored = mx::io::load<mx::Matrix<mx::mxfp4>>(exec, model, name, input);
  const auto W = mx::pack(exec, stored);
  const mx::Workspace workspace(exec);

  // Your activations go here, a row for each token.
  const int tokens = 64;
  const View<mx::bfloat16> X("X", tokens, W.cols());
  const auto host_X = Kokkos::create_mirror_view(X);
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  for (std::size_t i = 0; i < X.size(); ++i) host_X.data()[i] = mx::bfloat16(normal(random));
  Kokkos::deep_copy(X, host_X);

  // For each batch: Y = Q(X) * W^T, with X quantised to 8 bits inside the call.
  const View<float> Y("Y", tokens, W.rows());
  mx::gemm(exec, mx::quantized<mx::mxfp8>(X, input), W, Y, {.workspace = workspace});
  exec.fence();

  // The same call on the host, by the kernel that sums in double.
  const Kokkos::DefaultHostExecutionSpace host;
  const auto host_W = mx::create_mirror_and_copy(Kokkos::HostSpace{}, stored);
  const Kokkos::View<double**, Kokkos::LayoutRight, Kokkos::HostSpace> exact("exact", tokens,
                                                                             W.rows());
  mx::gemm(host, mx::quantized<mx::mxfp8>(host_X, input), host_W, exact, {.kernel = "reference"});
  host.fence();

  const auto host_Y = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, Y);
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    error += std::pow(host_Y.data()[i] - exact.data()[i], 2);
    norm += std::pow(exact.data()[i], 2);
  }
  return std::sqrt(error / norm);
}

}  // namespace

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  if (argc != 3) throw std::invalid_argument("Usage: validated_layer CHECKPOINT MATRIX");
  const mx::io::Checkpoint model(argv[1]);
  if (!model.matrices().contains(argv[2])) {
    throw std::invalid_argument("There is no such MX matrix. `mxk info` lists them.");
  }
  const double error = error_of_layer(model, argv[2]);
  const bool is_right = error < 1e-5;
  std::printf("Off by %.1e: %s the reference\n", error, is_right ? "matches" : "differs from");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
