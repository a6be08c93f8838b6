// A transformer's feed-forward block from a checkpoint, and what MXFP4 costs it in accuracy.
// Usage: feed_forward [ORIGINAL QUANTISED UP DOWN]
// QUANTISED comes from `mxk quantize ORIGINAL QUANTISED`, and UP and DOWN name two layers in them.
// Without arguments, it makes up a small model, and leaves its two files in the current folder.
#include <MXKernels_IO.hpp>
#include <cmath>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <string>

namespace mx = MXKernels;

namespace {

using Exec = Kokkos::DefaultExecutionSpace;
using Weights = mx::Matrix<mx::mxfp4>;
template <class Type>
using View = Kokkos::View<Type, Kokkos::LayoutRight>;
template <class Type>
using HostView = Kokkos::View<Type, Kokkos::LayoutRight, Kokkos::HostSpace>;

struct Linear {
  Weights weights;
  View<float*> bias;  // empty if the layer has none
};

Linear load_linear(const Exec& exec, const mx::io::Checkpoint& model, const std::string& layer) {
  const auto stored = mx::io::load<Weights>(exec, model, layer + ".weight");
  Linear linear{.weights = mx::pack(exec, stored), .bias = {}};
  if (model.tensors().contains(layer + ".bias")) {
    linear.bias = mx::io::load<View<float*>>(exec, model, layer + ".bias");
  }
  exec.fence();  // before `stored` ends
  return linear;
}

// down(gelu(up(x))) in two calls.
HostView<float**> feed_forward(const Exec& exec, const Linear& up, const Linear& down,
                               const View<float**>& x, bool quantize_inputs) {
  const mx::Workspace workspace(exec);
  const auto apply = [&](const Linear& linear, const View<float**>& in, mx::Activation activation) {
    const View<float**> out("out", in.extent(0), linear.weights.rows());
    mx::GemmOptions options{.activation = activation, .workspace = workspace};
    if (linear.bias.size() > 0) options.bias = linear.bias;
    if (quantize_inputs) {
      mx::gemm(exec, mx::quantized<mx::mxfp4>(in), linear.weights, out, options);
    } else {
      mx::gemm(exec, in, linear.weights, out, options);
    }
    return out;
  };
  const View<float**> hidden = apply(up, x, mx::Activation::gelu);
  const View<float**> y = apply(down, hidden, mx::Activation::none);
  exec.fence();
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, y);
}

// A layer with its original weights, in plain loops.
HostView<float**> exact_linear(const mx::io::Checkpoint& model, const std::string& layer,
                               const HostView<float**>& x, bool with_gelu) {
  const Kokkos::DefaultHostExecutionSpace host;
  const auto weights = mx::io::load<HostView<float**>>(host, model, layer + ".weight");
  const auto bias = model.tensors().contains(layer + ".bias")
                        ? mx::io::load<HostView<float*>>(host, model, layer + ".bias")
                        : HostView<float*>("zeros", weights.extent(0));
  if (weights.extent(1) != x.extent(1) || weights.extent(0) != bias.extent(0)) {
    throw std::runtime_error(layer + " has other shapes in the original");
  }
  const HostView<float**> y("y", x.extent(0), weights.extent(0));
  for (std::size_t i = 0; i < y.extent(0); ++i) {
    for (std::size_t j = 0; j < y.extent(1); ++j) {
      double sum = bias(j);
      for (std::size_t k = 0; k < x.extent(1); ++k) sum += double{x(i, k)} * weights(j, k);
      y(i, j) = static_cast<float>(with_gelu ? sum * std::erfc(-sum / std::sqrt(2.0)) / 2 : sum);
    }
  }
  return y;
}

double percent_off(const HostView<float**>& y, const HostView<float**>& exact) {
  if (y.size() != exact.size()) throw std::runtime_error("the two checkpoints' layers differ");
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    error += std::pow(y.data()[i] - exact.data()[i], 2);
    norm += std::pow(exact.data()[i], 2);
  }
  return 100 * std::sqrt(error / norm);
}

HostView<float**> gaussian(std::int64_t rows, std::int64_t cols, float deviation) {
  static std::mt19937 random(1);
  std::normal_distribution<float> normal(0, deviation);
  const HostView<float**> values("values", rows, cols);
  for (std::size_t i = 0; i < values.size(); ++i) values.data()[i] = normal(random);
  return values;
}

void compare(const std::string& original_path, const std::string& quantized_path,
             const std::string& up_name, const std::string& down_name) {
  const Exec exec;
  const mx::io::Checkpoint model(quantized_path);
  const Linear up = load_linear(exec, model, up_name);
  const Linear down = load_linear(exec, model, down_name);

  const HostView<float**> host_x = gaussian(64, up.weights.cols(), 1);
  const View<float**> x = Kokkos::create_mirror_view_and_copy(Exec::memory_space{}, host_x);
  const mx::io::Checkpoint original(original_path);
  const HostView<float**> exact =
      exact_linear(original, down_name, exact_linear(original, up_name, host_x, true), false);
  std::printf("The output is off by %.1f%% weight-only, and by %.1f%% with quantised inputs\n",
              percent_off(feed_forward(exec, up, down, x, false), exact),
              percent_off(feed_forward(exec, up, down, x, true), exact));
}

void make_up_model(const std::string& original_path, const std::string& quantized_path) {
  const Kokkos::DefaultHostExecutionSpace host;
  mx::io::Writer original;
  mx::io::Writer quantized;
  const auto add_layer = [&](const std::string& layer, int rows, int cols) {
    const HostView<float**> values = gaussian(rows, cols, 1 / std::sqrt(static_cast<float>(cols)));
    const mx::Matrix<mx::mxfp4, Kokkos::HostSpace> weights(host, "weights", rows, cols);
    mx::quantize(host, values, weights);
    original.add(host, layer + ".weight", values);
    quantized.add(host, layer + ".weight", weights);

    const HostView<float*> bias = Kokkos::subview(gaussian(1, rows, 0.25F), 0, Kokkos::ALL);
    original.add(host, layer + ".bias", bias);
    quantized.add(host, layer + ".bias", bias);
  };
  add_layer("up", 384, 96);
  add_layer("down", 96, 384);
  original.save(original_path);
  quantized.save(quantized_path);
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  try {
    if (argc == 5) {
      compare(argv[1], argv[2], argv[3], argv[4]);
    } else if (argc == 1) {
      make_up_model("made_up.safetensors", "made_up_mxfp4.safetensors");
      compare("made_up.safetensors", "made_up_mxfp4.safetensors", "up", "down");
    } else {
      std::fputs("Usage: feed_forward [ORIGINAL QUANTISED UP DOWN]\n", stderr);
      return 2;
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
