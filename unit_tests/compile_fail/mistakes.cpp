// Each MISTAKE replaces one right argument with a wrong one. With none, the file compiles.
#include <MXKernels.hpp>
#include <MXKernels_IO.hpp>
#include <tuple>

namespace mx = MXKernels;

namespace {

using Exec = Kokkos::DefaultExecutionSpace;
template <class T, class Layout = Kokkos::LayoutRight>
using View = Kokkos::View<T, Layout>;
using Floats = View<float**>;
using Elements = View<mx::fp4x2**>;
using Scales = View<mx::e8m0**>;
using Matrix = mx::Matrix<mx::mxfp4>;

// What a GPU's memory is to a host.
struct FarSpace : Kokkos::HostSpace {
  using memory_space = FarSpace;
  using device_type = Kokkos::Device<execution_space, FarSpace>;
};
template <class T>
using FarView = Kokkos::View<T, Kokkos::LayoutRight, FarSpace>;

template <int Mistake, class Right, class Wrong>
using Argument = std::conditional_t<Mistake == MISTAKE, Wrong, Right>;

[[maybe_unused]] void call_everything(const Exec& exec) {
  const Matrix allocated(Argument<1, Exec, Kokkos::HostSpace>(), "W", 1, 1);
  const Matrix wrapped(Argument<2, Elements, View<std::uint8_t**>>(), Scales(), 0, 0);
  const Matrix left(Argument<3, Elements, View<mx::fp4x2**, Kokkos::LayoutLeft>>(), Scales(), 0, 0);
  const Matrix constant(Argument<4, Elements, View<const mx::fp4x2**>>(), Scales(), 0, 0);
  const Matrix packed = mx::pack(exec, Argument<5, Matrix, Floats>());
  mx::quantize(exec, Floats(), Argument<6, Matrix, mx::ConstMatrix<mx::mxfp4>>());
  mx::gemm(exec, Argument<7, Floats, View<float*>>(), Matrix(), Floats());
  mx::gemm(exec, Argument<8, Floats, View<int**>>(), Matrix(), Floats());
  mx::gemm(exec, Floats(), Matrix(), Argument<9, Floats, View<const float**>>());
  mx::gemm(exec, Argument<10, Floats, float*>(), Matrix(), Floats());
  mx::gemm(exec, Argument<11, Floats, FarView<float**>>(), Matrix(), Floats());
  const Matrix far(Argument<12, Elements, FarView<mx::fp4x2**>>(), Scales(), 0, 0);
  const mx::Matrix<Argument<13, mx::mxfp4, float>> of_floats;
  mx::gemm(exec, mx::quantized<Argument<14, mx::mxfp4, float>>(Floats()), Matrix(), Floats());
  const auto mirror = mx::create_mirror_and_copy(exec, Argument<15, Matrix, Floats>());
  mx::gemm(exec, Floats(), Matrix(), Floats(), {.bias = Argument<16, View<float*>, Floats>()});
  mx::grouped_gemm(exec, Floats(), Matrix(), Floats(), Argument<17, View<int*>, int*>());
  mx::grouped_gemm(exec, Floats(), Matrix(), Floats(), Argument<18, View<int*>, View<short*>>());
  mx::repack(exec, Matrix(), Argument<25, Matrix, mx::Matrix<mx::mxfp8>>());
}

[[maybe_unused]] void call_layers(const Exec& exec,
                                  const Kokkos::TeamPolicy<Exec>::member_type& team) {
  mx::expert_layer(exec, Argument<41, Floats, Matrix>(), Argument<40, View<int**>, Floats>(),
                   Floats(), Matrix(), Matrix(), Floats());
  mx::team_gemv(team, Matrix(), Argument<42, View<float*>, Floats>(), View<float*>());
}

[[maybe_unused]] void call_io(const Exec& exec, const mx::io::Checkpoint& checkpoint) {
  std::ignore = mx::io::load<Argument<19, Matrix, float>>(exec, checkpoint, "W");
  std::ignore = mx::io::load<Argument<20, View<int*>, View<bool*>>>(exec, checkpoint, "W");
  mx::io::Writer().add(exec, "W", Argument<21, Matrix, float>());
  std::ignore = mx::io::from_gguf<Argument<22, Matrix, Floats>>(exec, {}, 0, 0);
  std::ignore = mx::io::to_gguf(exec, Argument<23, Matrix, Floats>());
  std::ignore = mx::io::load<Argument<24, Floats, View<float* [3]>>>(exec, checkpoint, "W");
}

}  // namespace
