// Each MISTAKE replaces one right argument with a wrong one. With none, the file compiles.
#include <MXKernels.hpp>

namespace mx = MXKernels;

namespace {

template <class T, class Layout = Kokkos::LayoutRight>
using View = Kokkos::View<T, Layout>;
using Matrix = mx::Matrix<mx::mxfp4>;

template <int Mistake, class Right, class Wrong>
using Argument = std::conditional_t<Mistake == MISTAKE, Wrong, Right>;

[[maybe_unused]] void call_everything(const Kokkos::DefaultExecutionSpace& exec) {
  using Floats = View<float**>;
  using Elements = View<mx::fp4x2**>;
  const Matrix allocated(Argument<1, Kokkos::DefaultExecutionSpace, Kokkos::HostSpace>(), "W", 1,
                         1);
  const Matrix wrapped(Argument<2, Elements, View<std::uint8_t**>>(), View<mx::e8m0**>(), 0, 0);
  const Matrix left(Argument<3, Elements, View<mx::fp4x2**, Kokkos::LayoutLeft>>(),
                    View<mx::e8m0**>(), 0, 0);
  const Matrix constant(Argument<4, Elements, View<const mx::fp4x2**>>(), View<mx::e8m0**>(), 0, 0);
  const Matrix packed = mx::pack(exec, Argument<5, Matrix, Floats>());
  mx::quantize(exec, Floats(), Argument<6, Matrix, mx::ConstMatrix<mx::mxfp4>>());
  mx::gemm(exec, Argument<7, Floats, View<float*>>(), Matrix(), Floats());
  mx::gemm(exec, Argument<8, Floats, View<int**>>(), Matrix(), Floats());
  mx::gemm(exec, Floats(), Matrix(), Argument<9, Floats, View<const float**>>());
}

}  // namespace
