#include <MXKernels.hpp>
#include <cstdio>
namespace mx = MXKernels;
using Bf16View = Kokkos::View<mx::bfloat16**, Kokkos::LayoutRight>;

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Kokkos::DefaultExecutionSpace exec;
  const int m = 32, n = 2880, k = 512;
  const Bf16View weights("weights", n, k), A("A", m, k), C("C", m, n);
  Kokkos::deep_copy(weights, mx::bfloat16(0.5F));
  Kokkos::deep_copy(A, mx::bfloat16(3.0F));

  const mx::Matrix<mx::mxfp4> W(exec, "W", n, k);
  mx::quantize(exec, weights, W);
  const auto B = mx::pack(exec, W);  // once: the layout that is fastest on exec
  const mx::Workspace workspace(exec);

  mx::gemm(exec, mx::quantized<mx::mxfp4>(A), B, C, {.workspace = workspace});  // C = Q(A) * B^T

  exec.fence();
  const auto result = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, C);
  std::printf("C(0, 0) = %g\n", float{result(0, 0)});  // 768
}
