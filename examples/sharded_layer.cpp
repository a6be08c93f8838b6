// One layer over any number of MPI ranks, by N and then by K, compared with the layer on one rank.
// Every rank holds all the weights here, as it would after mapping a checkpoint, and packs its
// slice.
#include <mpi.h>

#include <MXKernels.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <utility>
#include <vector>

namespace mx = MXKernels;

namespace {

using Exec = Kokkos::DefaultExecutionSpace;
// Columns are contiguous, so that gathering by N is joining the ranks' arrays.
using Floats = Kokkos::View<float**, Kokkos::LayoutLeft>;
using HostFloats = Kokkos::View<float**, Kokkos::LayoutLeft, Kokkos::HostSpace>;
using Range = std::pair<int, int>;

constexpr int m = 8;
constexpr int n = 200;
constexpr int k = 2880;

Floats random_floats(int rows, int cols, unsigned seed) {
  const HostFloats host("host", rows, cols);
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  std::generate_n(host.data(), host.size(), [&] { return normal(random); });
  const Floats view("random", rows, cols);
  Kokkos::deep_copy(view, host);
  return view;
}

// A rank's share of `size`, cut at multiples of `step`.
Range share(int size, int step, int rank, int ranks) {
  const int steps = (size + step - 1) / step;
  const auto edge = [&](int r) { return std::min(steps * r / ranks * step, size); };
  return {edge(rank), edge(rank + 1)};
}

template <class A>
HostFloats multiply(const A& a, const mx::Matrix<mx::mxfp4>& weights, mx::GemmOptions options) {
  const Exec exec;
  const auto b = mx::pack(exec, weights);
  const Floats c("C", m, b.rows());
  options.workspace = mx::Workspace(exec);
  mx::gemm(exec, mx::quantized<mx::mxfp4>(a), b, c, options);
  exec.fence();
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, c);
}

// The products are the same; only the order of the fp32 sums differs.
bool agree(const HostFloats& a, const HostFloats& b) {
  return std::equal(a.data(), a.data() + a.size(), b.data(),
                    [](float x, float y) { return std::abs(x - y) < 1e-3F; });
}

bool run(int rank, int ranks) {
  const Floats a = random_floats(m, k, 1);
  const Floats trained = random_floats(n, k, 2);
  const auto bias = Kokkos::subview(random_floats(n, 1, 3), Kokkos::ALL, 0);
  const mx::Matrix<mx::mxfp4> weights(Exec{}, "weights", n, k);
  mx::quantize(Exec{}, trained, weights);
  const HostFloats whole = multiply(a, weights, {.bias = bias, .activation = mx::Activation::relu});

  // By N, a rank finishes its own columns of C.
  const Range rows = share(n, 1, rank, ranks);
  const HostFloats columns =
      multiply(a, mx::slice(weights, rows),
               {.bias = Kokkos::subview(bias, rows), .activation = mx::Activation::relu});
  std::vector<int> counts;
  std::vector<int> starts;
  for (int r = 0; r < ranks; ++r) {
    const auto [begin, end] = share(n, 1, r, ranks);
    starts.push_back(m * begin);
    counts.push_back(m * (end - begin));
  }
  const HostFloats by_n("by N", m, n);
  MPI_Allgatherv(columns.data(), counts[rank], MPI_FLOAT, by_n.data(), counts.data(), starts.data(),
                 MPI_FLOAT, MPI_COMM_WORLD);

  // By K, the cuts fall between blocks, so A is quantised as it is on one rank. One rank adds the
  // bias, and the activation waits for the sum.
  const Range cols = share(k, mx::mxfp4::block_size, rank, ranks);
  mx::GemmOptions options;
  if (rank == 0) options.bias = bias;
  const HostFloats by_k = multiply(Kokkos::subview(a, Kokkos::ALL, cols),
                                   mx::slice(weights, Kokkos::ALL, cols), options);
  MPI_Allreduce(MPI_IN_PLACE, by_k.data(), m * n, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  std::for_each_n(by_k.data(), m * n, [](float& x) { x = std::max(x, 0.F); });

  const auto verdict = [&](const HostFloats& c) {
    return agree(c, whole) ? "matches" : "DIFFERS from";
  };
  if (rank == 0) {
    std::printf("%d ranks: by N %s one rank, by K %s one rank\n", ranks, verdict(by_n),
                verdict(by_k));
  }
  return agree(by_n, whole) && agree(by_k, whole);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  Kokkos::initialize(argc, argv);
  const bool matches = run(rank, ranks);
  Kokkos::finalize();
  MPI_Finalize();
  return matches ? 0 : 1;
}
