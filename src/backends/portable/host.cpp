#include "backend.hpp"
#include "backends/default_arithmetic.hpp"
#include "backends/host_threads.hpp"
#include "dispatch.hpp"
#include "host_gemm.hpp"
#include "passes.hpp"
#include "tables.hpp"

namespace MXKernels::detail::portable {
namespace {

struct HostLauncher {
  template <class Real>
  static void multiply(const GemmProblem& problem, const Context& context) {
    using Place = typename HostTile<Real>::Place;
    for_each_task(context, Place::count(problem), [&](Index index) {
      const DefaultArithmetic arithmetic;
      const Place tile = Place::at(problem, index);
      if (tile.rows > 0) HostTile<Real>(problem, tile).multiply();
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
