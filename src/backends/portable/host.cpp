#include <array>

#include "backend.hpp"
#include "backends/default_arithmetic.hpp"
#include "backends/host_threads.hpp"
#include "dispatch.hpp"
#include "passes.hpp"
#include "serial_gemm.hpp"
#include "tables.hpp"

namespace MXKernels::detail::portable {
namespace {

// The values of mxfp4 are few enough to look up.
struct TabulatedValues {
  template <class Real>
  static constexpr auto mxfp4_values = [] {
    std::array<std::array<Real, 16>, 256> by_scale{};
    for (int i = 0; i < 256 * 16; ++i)
      by_scale[i / 16][i % 16] = decode_element<Real>(i % 16, i / 16);
    return by_scale;
  }();

  template <class Real>
  static Real of_mxfp4(std::uint32_t code, int scale) {
    return mxfp4_values<Real>[scale][code];
  }
};

struct HostLauncher {
  template <class Real>
  static void multiply(const GemmProblem& problem, const Context& context) {
    // A large tile, since decoding a block costs as much as multiplying it by several rows. Its
    // accumulators take 32 KiB of stack.
    const SerialGemm<Real, 64, 512 / sizeof(Real), TabulatedValues> gemm(problem);
    for_each_task(context, gemm.count(), [&](Index index) {
      const DefaultArithmetic arithmetic;
      gemm(index);
    });
  }

  template <class Problem>
  static void pass(const Problem& problem, const Context& context) {
    constexpr Index task_items = 256;
    const Index items = count(problem);
    for_each_task(context, ceil_div(items, task_items), [&](Index task) {
      const DefaultArithmetic arithmetic;
      const Index end = smaller((task + 1) * task_items, items);
      for (Index item = task * task_items; item < end; ++item) run(problem, item);
    });
  }
};

template <>
void HostLauncher::pass(const DispatchProblem& problem, const Context& context) {
  Dispatch(problem).run_on_host(context);
}

}  // namespace

const Backend& host_backend() { return Tables<HostLauncher>::backend; }

}  // namespace MXKernels::detail::portable
