// Checks the types of the public functions' arguments, and turns them into plain records. Return
// types are deduced, so that the checks run at once and come first among the compiler's errors.
#pragma once

#include <Kokkos_Core.hpp>
#include <optional>
#include <type_traits>

#include "MXKernels/detail/instance.hpp"
#include "MXKernels/detail/kokkos_versions.hpp"
#include "MXKernels/format/dense.hpp"
#include "MXKernels/records/groups.hpp"

namespace MXKernels::detail {

template <class T>
concept AnyView = Kokkos::is_view<T>::value;

template <class Exec>
auto instance_of(const Exec& exec) {
  static_assert(Kokkos::is_execution_space<Exec>::value,
                "MXKernels: pass an execution space instance first, such as "
                "Kokkos::DefaultExecutionSpace{}");
  return Instance{exec};
}

template <class Exec, class MemorySpace>
constexpr auto require_access() {
  static_assert(can_access<Exec, MemorySpace>,
                "MXKernels: the execution space cannot access this operand's memory space; copy "
                "the operand there with deep_copy, or pass an instance that can");
}

// Nothing for a type that the library does not compute with.
template <class T>
constexpr std::optional<ScalarType> find_scalar_type() {
  if (std::is_same_v<T, bfloat16> || is_kokkos_bfloat16<T>) return ScalarType::bf16;
  if (std::is_same_v<T, float16> || is_kokkos_float16<T>) return ScalarType::f16;
  if (std::is_same_v<T, float>) return ScalarType::f32;
  if (std::is_same_v<T, double>) return ScalarType::f64;
  return std::nullopt;
}

template <class Scalar>
constexpr auto scalar_type_of() {
  constexpr std::optional<ScalarType> type = find_scalar_type<Scalar>();
  static_assert(type.has_value(),
                "MXKernels: a View must hold MXKernels::bfloat16, MXKernels::float16, float or "
                "double; convert it, or wrap quantised bytes in a Matrix");
  return type.value_or(ScalarType{});
}

// Void is `const void` for an input and `void` for an output.
template <class Exec, class Void, class View>
auto dense_record(const View& view) {
  static_assert(AnyView<View>,
                "MXKernels: this operand must be a rank-2 Kokkos::View; wrap a pointer in an "
                "unmanaged one");
  static_assert(View::traits::rank == 2,
                "MXKernels: a View must have rank 2; use a 1 x n View for a vector, and "
                "Kokkos::subview for one matrix of a batch");
  static_assert(std::is_const_v<Void> || !std::is_const_v<typename View::value_type>,
                "MXKernels: an output View must not be const; pass a writable one");
  require_access<Exec, typename View::memory_space>();

  const auto rows = static_cast<Index>(view.extent(0));
  const auto cols = static_cast<Index>(view.extent(1));
  // The stride along an extent of 1 means nothing, and must not hide a contiguous row.
  const Index col_stride = cols > 1 ? static_cast<Index>(view.stride(1)) : 1;
  const Index row_stride = rows > 1 ? static_cast<Index>(view.stride(0)) : cols * col_stride;
  return Dense<Void>{.data = view.data(),
                     .type = scalar_type_of<typename View::non_const_value_type>(),
                     .rows = rows,
                     .cols = cols,
                     .row_stride = row_stride,
                     .col_stride = col_stride};
}

template <class View>
auto stride_of_vector(const View& view) {
  static_assert(View::traits::rank == 1,
                "MXKernels: a bias or offsets View must have rank 1; use Kokkos::subview, or an "
                "unmanaged View of the same data");
  return view.extent(0) > 1 ? static_cast<Index>(view.stride(0)) : 1;
}

// As one row.
template <class View>
auto vector_record(const View& view) {
  return DenseInput{.data = view.data(),
                    .type = scalar_type_of<typename View::non_const_value_type>(),
                    .rows = 1,
                    .cols = static_cast<Index>(view.extent(0)),
                    .row_stride = 0,
                    .col_stride = stride_of_vector(view)};
}

template <class Exec, class View>
auto groups_record(const View& offsets) {
  static_assert(AnyView<View>,
                "MXKernels: offsets must be a Kokkos::View, so that the device can read them");
  using Offset = typename View::non_const_value_type;
  static_assert(std::is_integral_v<Offset> && (sizeof(Offset) == 4 || sizeof(Offset) == 8),
                "MXKernels: offsets must hold 32-bit or 64-bit integers");
  require_access<Exec, typename View::memory_space>();
  return Groups{.offsets = offsets.data(),
                .stride = stride_of_vector(offsets),
                .count = static_cast<Index>(offsets.extent(0)) - 1,
                .is_wide = sizeof(Offset) == 8};
}

}  // namespace MXKernels::detail
