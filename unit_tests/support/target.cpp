#include "target.hpp"

#include <type_traits>

namespace MXKernels::test {
namespace {

template <class T>
void relocate(T*& data, const Footprint& bytes, const Relocation& move) {
  if (bytes.run_bytes > 0) data = static_cast<T*>(move(bytes, !std::is_const_v<T>));
}

template <class Void>
void relocate(Dense<Void>& matrix, const Relocation& move) {
  relocate(matrix.data, footprint(matrix), move);
}

template <class Byte>
void relocate(Packed<Byte>& matrix, const Relocation& move) {
  relocate(matrix.elements.data, element_footprint(matrix), move);
  relocate(matrix.scales.data, scale_footprint(matrix), move);
}

}  // namespace

AnyProblem relocate(AnyProblem problem, const Relocation& move) {
  const auto relocate_operands = [&]<class Problem>(Problem& held) {
    if constexpr (std::is_same_v<Problem, GemmProblem>) {
      relocate(held.a.dense, move);
      relocate(held.a.packed, move);
      relocate(held.b, move);
      relocate(held.c, move);
      relocate(held.epilogue.bias, move);
      relocate(held.groups.offsets, footprint(held.groups), move);
    } else {
      relocate(held.from, move);
      relocate(held.to, move);
    }
  };
  std::visit(relocate_operands, problem);
  return problem;
}

}  // namespace MXKernels::test
