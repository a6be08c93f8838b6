// portable's product through Kokkos's own dispatch, which SYCL and OpenACC get. CUDA stands in for
// a space with large teams, and the host for one without.
#include "backends/portable/kokkos_gemm.hpp"

#include <gmock/gmock.h>

#include "support/gemm_case.hpp"
#include "support/kokkos_runtime.hpp"
#include "support/target.hpp"

namespace MXKernels::test {
namespace {

using Exec = Kokkos::DefaultExecutionSpace;
using Bytes = Kokkos::View<char*, Exec>;

auto on_host(const Footprint& bytes) {
  return Kokkos::View<char*, Kokkos::HostSpace, Kokkos::MemoryUnmanaged>(
      static_cast<char*>(const_cast<void*>(bytes.data)), bytes.span());
}

TEST(KokkosGemm, RunsInTeamsOnAGpuAndElseGivesEachThreadATile) {
  if (!start_kokkos()) GTEST_SKIP() << "this machine has no " << Exec::name() << " device";
  GemmCase unrounded = normal_case(41, 2 * 40, 170);
  unrounded.offsets = {0, 39, 41};
  const GemmForm form{.kind = OperandKind::weight_only};
  const GemmCase test = rounded(form, unrounded);
  const GemmOperands operands(test, form);
  const HostDense c = operands.fresh_c();

  std::vector<Bytes> copies;
  Bytes copy_of_c;
  const auto problem = std::get<GemmProblem>(
      relocate(operands.problem(c), [&](const Footprint& bytes, bool is_output) {
        Kokkos::deep_copy(copies.emplace_back("operand", bytes.span()), on_host(bytes));
        if (is_output) copy_of_c = copies.back();
        return copies.back().data();
      }));

  using Kernel = portable::TiledGemm<float, false, 32, 128, 1>;
#ifdef KOKKOS_ENABLE_CUDA
  ASSERT_TRUE(portable::multiply_in_teams<Kernel>(Exec{}, problem));
#else
  if (!portable::multiply_in_teams<Kernel>(Exec{}, problem)) {
    portable::multiply_in_threads<float>(Exec{}, problem);
  }
#endif
  Kokkos::deep_copy(on_host(footprint(c.output())), copy_of_c);
  EXPECT_TRUE(keeps_contract(c.table(), form.c.type, model_product(test, form.kind), test));
}

}  // namespace
}  // namespace MXKernels::test
