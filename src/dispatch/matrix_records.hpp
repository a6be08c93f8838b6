// The library's own view into a Matrix.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "../MXKernels_Matrix.hpp"

namespace MXKernels::detail {

template <class T>
inline constexpr bool is_matrix = false;
template <class Format, class Space, bool IsConst>
inline constexpr bool is_matrix<BasicMatrix<Format, Space, IsConst>> = true;

struct MatrixAccess {
  // Byte is const for an input.
  template <class Byte, class AnyMatrix>
  static auto record(const AnyMatrix& matrix) {
    static_assert(is_matrix<AnyMatrix>,
                  "MXKernels: this operand must be a Matrix; allocate one and call quantize");
    static_assert(
        std::is_const_v<Byte> || !std::is_const_v<typename AnyMatrix::elements_type::value_type>,
        "MXKernels: an output must be a Matrix, not a ConstMatrix");
    const auto plane = [](const auto& view, Packing packing) {
      return Plane<Byte>{.data = reinterpret_cast<Byte*>(view.data()),
                         .pitch = static_cast<Index>(view.stride(0)),
                         .packing = packing};
    };
    return Packed<Byte>{.elements = plane(matrix.elements_, matrix.shape_.element_packing),
                        .scales = plane(matrix.scales_, matrix.shape_.scale_packing),
                        .rows = matrix.rows(),
                        .cols = matrix.cols()};
  }

  // Keeps the layout as it is, even another backend's native one.
  template <class MemorySpace, class AnyMatrix>
  static auto allocate_like(const AnyMatrix& matrix, const std::string& label) {
    return Matrix<typename AnyMatrix::format, MemorySpace>(typename MemorySpace::execution_space{},
                                                           label, matrix.shape_);
  }
};

template <class Exec, class AnyMatrix>
auto packed_input(const AnyMatrix& matrix) {
  const PackedInput record = MatrixAccess::record<const std::uint8_t>(matrix);
  require_access<Exec, typename AnyMatrix::memory_space>();
  return record;
}

template <class Exec, class AnyMatrix>
auto packed_output(const AnyMatrix& matrix) {
  const PackedOutput record = MatrixAccess::record<std::uint8_t>(matrix);
  require_access<Exec, typename AnyMatrix::memory_space>();
  return record;
}

}  // namespace MXKernels::detail
