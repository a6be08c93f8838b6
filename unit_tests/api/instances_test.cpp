// Calls on several instances at once, and in graphs.
#include <array>
#include <thread>

#include "gpu_stream.hpp"

namespace MXKernels::test::instances {
namespace {

constexpr Index m = 8;
constexpr Index n = 64;
constexpr Index k = 2048;

#ifdef MXKERNELS_GPU
// CTest gives each test a process, and this file comes first: these are the kernels' first calls.
TEST_F(Api, AKernelsFirstCallIsCapturedAndReplayedWithNewA) {
  const Table weights = normal_table(n, k, 2);
  const Right<bfloat16> a("A", m, k);
  const Right<float> c("C", m, n);
  const auto expect_fresh_results = [&](const auto& operand, const Quantized& b, bool quantizes) {
    for (const KernelInfo& kernel :
         gemm_kernels(Exec{}, operand, b, c, {.workspace = Workspace(Exec{})})) {
      GpuStream stream;
      const Exec exec = stream.instance();
      const GemmOptions options{.workspace = Workspace(exec, kernel.workspace_bytes),
                                .kernel = kernel.name};
      Kokkos::fence();
      stream.capture([&] { gemm(exec, operand, b, c, options); });
      for (const std::uint32_t seed : {5, 6}) {
        const Table values = normal_table(m, k, seed);
        write(a, values);
        stream.replay();
        EXPECT_TRUE(
            keeps_contract(read(c), ScalarType::f32,
                           multiply(quantizes ? round_trip(values) : values, round_trip(weights))))
            << kernel.name;
      }
    }
  };
  for (const Layout layout : {aiter, native}) {
    const Quantized b = quantized_matrix(weights, layout);
    expect_fresh_results(quantized<mxfp4>(a), b, true);
    expect_fresh_results(a, b, false);
  }
}

TEST_F(Api, ACapturedGroupedCallReadsItsOffsetsAtEachReplay) {
  const auto a = quantized<mxfp4>(view_of<Right<bfloat16>>(Table(m, k, 1)));
  const Table weights(2 * n, k, [](Index row, Index) { return row < n ? 1 : 2; });
  const Quantized b = quantized_matrix(weights, native);
  const Right<float> c("C", m, n);
  const Kokkos::View<Index*, Space> offsets("offsets", 3);
  Kokkos::deep_copy(Kokkos::subview(offsets, 2), m);
  GpuStream stream;
  const Exec exec = stream.instance();
  const GemmOptions options{.workspace = Workspace(exec)};
  Kokkos::fence();
  stream.capture([&] { grouped_gemm(exec, a, b, c, offsets, options); });
  for (const Index split : {Index{3}, Index{0}, m}) {
    Kokkos::deep_copy(Kokkos::subview(offsets, 1), split);
    stream.replay();
    const Table expected(m, n, [&](Index row, Index) { return row < split ? k : 2 * k; });
    EXPECT_TRUE(same_values(read(c), expected, ScalarType::f32));
  }
}
#endif

// One instance's share of the test below. Each call adds to C, so none can go wrong unseen.
struct Job {
  static constexpr int calls = 1000;

  Job(const Exec& instance, std::uint32_t seed)
      : exec(instance),
        workspace(exec, 1 << 22),
        a(view_of<Right<bfloat16>>(normal_table(m, k, seed))),
        b(quantized_matrix(normal_table(n, k, seed + 1), native)),
        c("C", m, n),
        expected(multiply(round_trip(read(a)), values_of(b)).values) {
    for (double& value : expected.values) value *= calls;
  }

  void run(const std::string& kernel) const {
    for (int call = 0; call < calls; ++call) {
      gemm(exec, quantized<mxfp4>(a), b, c,
           {.beta = call == 0 ? 0.F : 1.F, .workspace = workspace, .kernel = kernel});
    }
  }

  Exec exec;
  Workspace workspace;
  Right<bfloat16> a;
  Quantized b;
  Right<double> c;
  Table expected;
};

[[maybe_unused]] void expect_independent(const Exec& first, const Exec& second) {
  const std::array<Job, 2> jobs = {Job(first, 1), Job(second, 3)};
  const Job& job = jobs[0];
  const auto a = quantized<mxfp4>(job.a);
  EXPECT_THAT([&] { gemm(second, a, job.b, job.c, {.workspace = job.workspace}); },
              is_refused("workspace belongs to another instance"));

  const auto kernels = gemm_kernels(first, a, job.b, job.c, {.workspace = job.workspace});
  for (const KernelInfo& kernel : kernels) {
    const bool is_fallback = kernel.name == "portable" || kernel.name == "reference";
    if (is_fallback && &kernel != &kernels.front()) continue;  // slow, and they use no workspace
    std::thread other([&] { jobs[1].run(kernel.name); });
    job.run(kernel.name);
    other.join();
    for (const Job& done : jobs) {
      EXPECT_TRUE(same_values(read(done.c), done.expected, ScalarType::f64)) << kernel.name;
    }
  }
}

#if defined(KOKKOS_ENABLE_OPENMP) && !defined(MXKERNELS_GPU)
TEST_F(Api, AHostCallInsideAKernelRunsOnItsThread) {
  const Table values = normal_table(2, 512, 1);
  const auto a = view_of<Right<float>>(values);
  const Quantized b = quantized_matrix(normal_table(1024, 512, 2), native);
  const Right<float> c("C", 2, 1024);
  Kokkos::parallel_for(Kokkos::RangePolicy<Exec>(0, 2), [&](int i) {
    const auto row = [&](const auto& view) {
      return Kokkos::subview(view, std::pair(i, i + 1), Kokkos::ALL);
    };
    gemm(Exec{}, quantized<mxfp4>(row(a)), b, row(c));
  });
  EXPECT_TRUE(keeps_contract(read(c), ScalarType::f32, multiply(round_trip(values), values_of(b))));
}

TEST_F(Api, ASmallerOpenMPTeamThanKokkosExpectsGivesWholeResults) {
  const Exec exec;
  const Table values = normal_table(64, 512, 1);
  const Table weights = normal_table(512, 512, 2);
  const auto a = view_of<Right<float>>(values);
  const auto view = view_of<Right<float>>(weights);
  const Right<float> c("C", 64, 512);
  const Right<float> portable_c("C", 64, 512);
  const Workspace workspace(exec);

  const int threads = omp_get_max_threads();
  omp_set_dynamic(1);
  omp_set_num_threads(1);
  const Quantized plain(exec, "plain", 512, 512);
  quantize(exec, view, plain);
  const Quantized b = create_mirror_and_copy(Space{}, pack(exec, plain));
  gemm(exec, quantized<mxfp4>(a), b, c, {.workspace = workspace});
  gemm(exec, quantized<mxfp4>(a), b, portable_c, {.kernel = "portable"});
  omp_set_dynamic(0);
  omp_set_num_threads(threads);

  const Product expected = multiply(round_trip(values), round_trip(weights));
  EXPECT_TRUE(keeps_contract(read(c), ScalarType::f32, expected));
  EXPECT_TRUE(keeps_contract(read(portable_c), ScalarType::f32, expected));
}
#endif

TEST_F(Api, TwoInstancesRunAtOnce) {
#if defined(MXKERNELS_GPU)
  const std::array<GpuStream, 2> streams;
  expect_independent(streams[0].instance(), streams[1].instance());
#elif KOKKOS_VERSION >= 40200 && defined(KOKKOS_ENABLE_OPENMP)
  omp_set_max_active_levels(2);  // else partition_space returns the default instance twice
  if (Exec{}.concurrency() < 2) GTEST_SKIP() << "one thread cannot be partitioned";
  const auto halves = Kokkos::Experimental::partition_space(Exec{}, 1, 1);
  expect_independent(halves[0], halves[1]);
#else
  GTEST_SKIP() << "this Kokkos has one host instance";
#endif
}

}  // namespace
}  // namespace MXKernels::test::instances
