// What a Kokkos Tool sees.
#include <string>
#include <vector>

#include "fixture.hpp"

namespace MXKernels::test {
namespace {

namespace tools = Kokkos::Tools::Experimental;

// Regions as "name(inner())", and allocations as "+".
class Trace {
 public:
  Trace() {
    text().clear();
    tools::set_push_region_callback([](const char* name) { text() += std::string(name) + "("; });
    tools::set_pop_region_callback([] { text() += ")"; });
    tools::set_allocate_data_callback([](Kokkos_Profiling_SpaceHandle, const char*, const void*,
                                         std::uint64_t) { text() += "+"; });
  }
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace() {
    tools::set_push_region_callback(nullptr);
    tools::set_pop_region_callback(nullptr);
    tools::set_allocate_data_callback(nullptr);
  }

  static std::string take() { return std::exchange(text(), {}); }

 private:
  static std::string& text() {
    static std::string events;
    return events;
  }
};

TEST_F(Api, EachCallIsARegionWithItsKernelInsideAndAllocatesNothing) {
  const Exec exec;
  const GemmOptions options{.workspace = Workspace(exec)};
  const Right<bfloat16> a("A", 8, 256);
  const Quantized b(exec, "B", 8, 256, aiter);
  const Quantized other(exec, "other", 8, 256);
  const Right<bfloat16> c("C", 8, 8);
  const std::string chosen = gemm_kernels(exec, quantized<mxfp4>(a), b, c, options).front().name;
  // Kokkos allocates team scratch at its first use, should `portable` be the choice.
  if (chosen == "portable") gemm(exec, quantized<mxfp4>(a), b, c, options);

  const Trace trace;
  gemm(exec, quantized<mxfp4>(a), b, c, options);
  EXPECT_EQ(Trace::take(), "MXKernels::gemm(" + chosen + "())");

  const auto is_call = [](const std::string& name) {
    return testing::MatchesRegex("MXKernels::" + name + "\\([a-z0-9_]+\\(\\)\\)");
  };
  quantize(exec, a, b);
  EXPECT_THAT(Trace::take(), is_call("quantize"));
  dequantize(exec, b, a);
  EXPECT_THAT(Trace::take(), is_call("dequantize"));
  repack(exec, b, other);
  EXPECT_THAT(Trace::take(), is_call("repack"));

  EXPECT_THROW(gemm(exec, a, b, a), std::invalid_argument);
  EXPECT_EQ(Trace::take(), "MXKernels::gemm()");

  const Quantized packed = pack(exec, b);  // the control: this one does allocate
  EXPECT_THAT(Trace::take(), testing::StartsWith("MXKernels::pack(++MXKernels::repack("));
  exec.fence();
}

}  // namespace
}  // namespace MXKernels::test
