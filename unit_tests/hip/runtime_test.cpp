// The backend's calls into the HIP runtime, which the functions here stand in for.
#include <gmock/gmock.h>
#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <stdexcept>
#include <utility>

#include "backends/hip/backend.hpp"
#include "backends/hip/target_probe.hpp"
#include "kokkos/platform.hpp"
#include "support/operands.hpp"

namespace {

struct FakeRuntime {
  hipError_t answer = hipSuccess;
  hipError_t last_error = hipSuccess;
  int probe_threads = 0;
  int queries = 0;

  hipError_t call() { return answer == hipSuccess ? answer : last_error = answer; }
} runtime;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
hipError_t hipGetDevice(int* device) {
  *device = 0;
  return hipSuccess;
}

hipError_t hipSetDevice(int) { return hipSuccess; }

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  ++runtime.queries;
  const char* const names[] = {"gfx950:sramecc+:xnack-", "gfx90a:xnack-", "gfx1100"};
  std::snprintf(properties->gcnArchName, sizeof(properties->gcnArchName), "%s", names[device]);
  properties->multiProcessorCount = 256 >> device;
  return runtime.call();
}

hipError_t hipGetLastError() { return std::exchange(runtime.last_error, hipSuccess); }

hipError_t hipLaunchKernel(const void*, dim3, dim3, void**, size_t, hipStream_t) {
  return runtime.call();
}

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* kernel) {
  EXPECT_EQ(kernel, MXKernels::detail::hip::target_probe_entry());
  attributes->maxThreadsPerBlock = runtime.probe_threads;
  return runtime.call();
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace MXKernels::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(HipRuntime, OnlyCodeForOneOfOurGpusCountsAsTuned) {
  runtime = {.probe_threads = hip::probe_threads_in_tuned_code};
  EXPECT_TRUE(hip::has_tuned_code(0));
  runtime = {.probe_threads = hip::probe_threads_in_other_code};
  EXPECT_FALSE(hip::has_tuned_code(0));
}

TEST(HipRuntime, ALibraryForAnotherGpuIsRefused) {
  runtime = {.answer = hipErrorNoBinaryForGpu};
  EXPECT_THAT([] { hip::has_tuned_code(0); },
              ThrowsMessage<std::runtime_error>(HasSubstr("could not load code for this GPU")));
  EXPECT_EQ(runtime.last_error, hipSuccess);
}

TEST(HipRuntime, EachGpuHasItsOwnDescriptionAndIsAskedOnce) {
  runtime = {.answer = hipErrorInvalidDevice};
  EXPECT_THAT([] { describe_gpu(1); },
              ThrowsMessage<std::runtime_error>(HasSubstr("could not describe")));

  runtime = {.probe_threads = hip::probe_threads_in_tuned_code};
  const Architecture expected[] = {Architecture::gfx950, Architecture::gfx90a,
                                   Architecture::other_device};
  for (const int id : {1, 0, 2, 0, 1, 2}) {
    EXPECT_EQ(describe_gpu(id).architecture, expected[id]);
    EXPECT_EQ(describe_gpu(id).processors, 256 >> id);
  }
  EXPECT_EQ(runtime.queries, 3);
}

TEST(HipRuntime, AFailedLaunchThrowsAndLeavesNoError) {
  const HostDense from(16, 32, {});
  const HostPacked to(16, 32, {});
  const QuantizeProblem problem{.from = from.input(), .to = to.output()};
  Context context;
  context.device = {.architecture = Architecture::gfx950, .processors = 256};
  const auto launch = [&] { hip::backend().quantize.front().launch(problem, context); };

  runtime = {};
  launch();
  runtime = {.answer = hipErrorLaunchOutOfResources};
  EXPECT_THAT(launch, ThrowsMessage<std::runtime_error>(HasSubstr("could not launch")));
  EXPECT_EQ(runtime.last_error, hipSuccess);
}

}  // namespace
}  // namespace MXKernels::test
