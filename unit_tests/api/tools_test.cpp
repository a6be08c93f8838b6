// What a Kokkos Tool sees.
#include <string>
#include <string_view>
#include <utility>

#include "fixture.hpp"

namespace MXKernels::test {
namespace {

namespace tools = Kokkos::Tools::Experimental;

// Regions as "name(inner())", allocations as "+" and fences as "|". Kokkos 3.4 reports no fences.
class Trace {
 public:
  Trace() {
    text().clear();
    tools::set_push_region_callback([](const char* name) { text() += std::string(name) + "("; });
    tools::set_pop_region_callback([] { text() += ")"; });
    tools::set_allocate_data_callback([](Kokkos_Profiling_SpaceHandle, const char*, const void*,
                                         std::uint64_t) { text() += "+"; });
#if KOKKOS_VERSION >= 40000
    tools::set_begin_fence_callback([](const char* name, std::uint32_t, std::uint64_t*) {
      // Kokkos itself fences before it calls a tool.
      if (!std::string_view(name).starts_with("Kokkos::Tools::")) text() += "|";
    });
#endif
  }
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace() {
    tools::set_push_region_callback(nullptr);
    tools::set_pop_region_callback(nullptr);
    tools::set_allocate_data_callback(nullptr);
#if KOKKOS_VERSION >= 40000
    tools::set_begin_fence_callback(nullptr);
#endif
  }

  static std::string take() { return std::exchange(text(), {}); }

 private:
  static std::string& text() {
    static std::string events;
    return events;
  }
};

TEST_F(Api, EachCallIsARegionWithItsKernelInsideAndNeitherAllocatesNorFences) {
  const Exec exec;
  const GemmOptions options{.workspace = Workspace(exec)};
  // Large enough to be shared among a host's threads.
  const Right<bfloat16> a("A", 256, 1024);
  const Quantized b(exec, "B", 256, 1024, aiter);
  const Quantized other(exec, "other", 256, 1024);
  const Quantized twice(exec, "twice", 512, 1024);
  const Right<bfloat16> c("C", 256, 256);
  const Right<double> doubles("doubles", 256, 1024);
  const Kokkos::View<float*, Space> bias("bias", 256);
  const Kokkos::View<int*, Space> offsets("offsets", 2);
  Kokkos::deep_copy(Kokkos::subview(offsets, 1), 256);
  const std::string chosen = gemm_kernels(exec, quantized<mxfp4>(a), b, c, options).front().name;
  // Kokkos allocates team scratch at its first use, should `portable` be the choice.
  if (chosen == "portable") gemm(exec, quantized<mxfp4>(a), b, c, options);

  const Trace trace;
  gemm(exec, quantized<mxfp4>(a), b, c, options);
  EXPECT_EQ(Trace::take(), "MXKernels::gemm(" + chosen + "())");

  // No kernel takes this A as it is, so where there are tuned ones the plan is composed.
  const auto composed = quantized<mxfp8_e5m2>(doubles, {.hadamard = 32});
  const std::string plan = gemm_kernels(exec, composed, b, c, options).front().name;
  gemm(exec, composed, b, c, options);
  EXPECT_EQ(Trace::take(), "MXKernels::gemm(" + plan + "())");

  const auto is_call = [](const std::string& name) {
    return testing::MatchesRegex("MXKernels::" + name + "\\([a-z0-9_+]+\\(\\)\\)");
  };
  quantize(exec, a, b);
  EXPECT_THAT(Trace::take(), is_call("quantize"));
  hadamard(exec, a, doubles, 64);
  EXPECT_THAT(Trace::take(), is_call("hadamard"));
  dequantize(exec, b, a);
  EXPECT_THAT(Trace::take(), is_call("dequantize"));
  repack(exec, b, other);
  EXPECT_THAT(Trace::take(), is_call("repack"));
  interleave(exec, b, slice(other, Kokkos::ALL), twice);
  EXPECT_THAT(Trace::take(), is_call("interleave"));
  grouped_gemm(exec, quantized<mxfp4>(a), b, c, offsets,
               {.bias = bias, .workspace = options.workspace});
  EXPECT_THAT(Trace::take(), is_call("grouped_gemm"));

  EXPECT_THROW(gemm(exec, a, b, a), std::invalid_argument);
  EXPECT_EQ(Trace::take(), "MXKernels::gemm()");

  // The controls: these do allocate, and fence.
  const Quantized packed = pack(exec, b);
  EXPECT_THAT(Trace::take(), testing::StartsWith("MXKernels::pack(++MXKernels::repack("));
  const auto mirror = create_mirror_and_copy(Kokkos::HostSpace{}, b);
  EXPECT_THAT(Trace::take(), testing::ContainsRegex(KOKKOS_VERSION >= 40000 ? "\\+.*\\|" : "\\+"));
  exec.fence();
}

}  // namespace
}  // namespace MXKernels::test
