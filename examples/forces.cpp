// The energy of a cluster of atoms from a small network for each species, and its forces. The
// backward pass multiplies by transposed(W), so it is the exact gradient of the quantised network.
#include <Kokkos_Random.hpp>
#include <MXKernels.hpp>
#include <cmath>
#include <cstdio>

namespace mx = MXKernels;

namespace {

using Exec = Kokkos::DefaultExecutionSpace;
using Table = Kokkos::View<double**>;
using Vector = Kokkos::View<double*>;
using Atoms = Kokkos::RangePolicy<Exec>;

constexpr int species = 2;
constexpr int atoms = 20;  // sorted by species
constexpr int first_of_second_species = 13;
constexpr int features = 30;
constexpr int neurons = 48;

// An atom's feature f is the sum of these shells over its neighbours.
struct Shell {
  double value;
  double slope;  // by the distance
};

KOKKOS_INLINE_FUNCTION Shell shell(int f, double distance) {
  const double offset = distance - 0.2 * f;
  const double value = exp(-4 * offset * offset) / 4;
  return {value, -8 * offset * value};
}

KOKKOS_INLINE_FUNCTION double distance(const Table& positions, int i, int j) {
  double square = 0;
  for (int d = 0; d < 3; ++d) {
    square += (positions(i, d) - positions(j, d)) * (positions(i, d) - positions(j, d));
  }
  return sqrt(square);
}

// One layer of every species' network, stacked.
struct Layer {
  mx::Matrix<mx::mxfp4> weights;
  Vector bias;
};

Layer random_layer(const Kokkos::Random_XorShift64_Pool<Exec>& pool, int inputs) {
  const Exec exec;
  const Table trained("trained", species * neurons, inputs);
  const Vector bias("bias", species * neurons);
  Kokkos::fill_random(trained, pool, -0.3, 0.3);
  Kokkos::fill_random(bias, pool, -0.3, 0.3);
  const mx::Matrix<mx::mxfp4> weights(exec, "weights", species * neurons, inputs);
  mx::quantize(exec, trained, weights);
  const Layer layer{.weights = mx::pack(exec, weights), .bias = bias};
  exec.fence();  // before the temporaries end
  return layer;
}

// An atom's energy is the sum of tanh(W2 * tanh(W1 * features + b1) + b2).
struct Potential {
  Layer first;
  Layer second;
  Kokkos::View<int*> offsets;
  mx::Workspace workspace{Exec{}};
  Table inputs{"features", atoms, features};
  Table hidden{"hidden", atoms, neurons};
  Table outputs{"outputs", atoms, neurons};
};

double energy(const Potential& network, const Table& positions) {
  const Table inputs = network.inputs;
  const Table outputs = network.outputs;
  Kokkos::parallel_for(
      Atoms(0, atoms), KOKKOS_LAMBDA(int i) {
        for (int f = 0; f < features; ++f) {
          inputs(i, f) = 0;
          for (int j = 0; j < atoms; ++j) {
            if (j != i) inputs(i, f) += shell(f, distance(positions, i, j)).value;
          }
        }
      });
  const auto forward = [&](const Table& from, const Layer& layer, const Table& to) {
    mx::grouped_gemm(
        Exec{}, from, layer.weights, to, network.offsets,
        {.bias = layer.bias, .activation = mx::Activation::tanh, .workspace = network.workspace});
  };
  forward(inputs, network.first, network.hidden);
  forward(network.hidden, network.second, outputs);
  double total = 0;
  Kokkos::parallel_reduce(
      Atoms(0, atoms),
      KOKKOS_LAMBDA(int i, double& sum) {
        for (int j = 0; j < neurons; ++j) sum += outputs(i, j);
      },
      total);
  return total;
}

// From the energy's gradient by a layer's results, which it overwrites, to that by its inputs.
Table backward(const Potential& network, const Layer& layer, const Table& results,
               const Table& gradient) {
  Kokkos::parallel_for(
      Atoms(0, atoms), KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < neurons; ++j) gradient(i, j) *= 1 - results(i, j) * results(i, j);
      });
  Table by_inputs("gradient", atoms, layer.weights.cols());
  mx::grouped_gemm(Exec{}, gradient, mx::transposed(layer.weights), by_inputs, network.offsets,
                   {.workspace = network.workspace});
  return by_inputs;
}

Table forces(const Potential& network, const Table& positions) {
  energy(network, positions);
  const Table by_outputs("gradient", atoms, neurons);
  Kokkos::deep_copy(by_outputs, 1);
  const Table by_hidden = backward(network, network.second, network.outputs, by_outputs);
  const Table by_features = backward(network, network.first, network.hidden, by_hidden);

  Table result("forces", atoms, 3);
  Kokkos::parallel_for(
      Atoms(0, atoms), KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < atoms; ++j) {
          if (j == i) continue;
          const double r = distance(positions, i, j);
          double slope = 0;
          for (int f = 0; f < features; ++f) {
            slope += (by_features(i, f) + by_features(j, f)) * shell(f, r).slope;
          }
          for (int d = 0; d < 3; ++d)
            result(i, d) -= slope * (positions(i, d) - positions(j, d)) / r;
        }
      });
  Kokkos::fence();  // before the gradients end
  return result;
}

int run() {
  const Kokkos::Random_XorShift64_Pool<Exec> pool(1);
  const Potential network{.first = random_layer(pool, features),
                          .second = random_layer(pool, neurons),
                          .offsets = Kokkos::View<int*>("offsets", species + 1)};
  Kokkos::deep_copy(Kokkos::subview(network.offsets, 1), first_of_second_species);
  Kokkos::deep_copy(Kokkos::subview(network.offsets, 2), atoms);
  const Table positions("positions", atoms, 3);
  Kokkos::fill_random(positions, pool, 0.0, 4.0);

  const Kokkos::HostSpace host;
  const auto force = Kokkos::create_mirror_view_and_copy(host, forces(network, positions));
  const auto original = Kokkos::create_mirror_view_and_copy(host, positions);
  double norm = 0;
  double error = 0;
  for (int i = 0; i < atoms; ++i) {
    for (int d = 0; d < 3; ++d) {
      constexpr double step = 1e-5;
      const double start = original(i, d);
      const auto energy_at = [&](double coordinate) {
        Kokkos::deep_copy(Kokkos::subview(positions, i, d), coordinate);
        return energy(network, positions);
      };
      const double difference = (energy_at(start - step) - energy_at(start + step)) / (2 * step);
      Kokkos::deep_copy(Kokkos::subview(positions, i, d), start);
      norm += std::pow(difference, 2);
      error += std::pow(force(i, d) - difference, 2);
    }
  }
  const bool agrees = std::sqrt(error / norm) < 1e-6;
  std::printf("energy %.6f; the forces are off by %.1e: they %s finite differences\n",
              energy(network, positions), std::sqrt(error / norm),
              agrees ? "match" : "DIFFER from");
  return agrees ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  return run();
}
