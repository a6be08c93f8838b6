// Moves a matrix between memory spaces, as Kokkos does a View.
#pragma once

#include <cstdint>
#include <type_traits>

#include "MXKernels/detail/calls.hpp"
#include "MXKernels/detail/matrix_records.hpp"
#include "MXKernels/matrix.hpp"

namespace MXKernels {

/// Asynchronous on `exec`. The layouts must be the same, unless `exec` can access both matrices.
template <class Exec, class To, class From>
  requires(detail::is_matrix<To> || detail::is_matrix<From>)
void deep_copy(const Exec& exec, const To& to, const From& from) {
  using detail::can_access;
  using Default = Kokkos::DefaultExecutionSpace;
  const detail::RepackProblem problem{
      .from = detail::MatrixAccess::record<const std::uint8_t>(from),
      .to = detail::MatrixAccess::record<std::uint8_t>(to)};
  detail::require_same_format<From, To>();
  using FromSpace = typename From::memory_space;
  using ToSpace = typename To::memory_space;
  detail::run_deep_copy(
      detail::instance_of(exec), problem,
      {.instance_reaches_both = can_access<Exec, FromSpace> && can_access<Exec, ToSpace>,
       .default_space_reaches_from = can_access<Default, FromSpace>,
       .default_space_reaches_to = can_access<Default, ToSpace>});
}

/// Waits for all earlier work, and for the copy.
template <class To, class From>
  requires(detail::is_matrix<To> || detail::is_matrix<From>)
void deep_copy(const To& to, const From& from) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  constexpr bool on_host = detail::can_access<Host, typename To::memory_space> &&
                           detail::can_access<Host, typename From::memory_space>;
  const std::conditional_t<on_host, Host, Kokkos::DefaultExecutionSpace> exec;
  Kokkos::fence();
  MXKernels::deep_copy(exec, to, from);
  exec.fence();
}

/// Returns a new, writable Matrix in the memory of `Space`, with the layout and the contents of
/// `matrix`. Waits as deep_copy(to, from) does.
template <class Space, class From>
[[nodiscard]] auto create_mirror_and_copy(const Space& /*space*/, const From& matrix) {
  static_assert(detail::is_matrix<From>,
                "MXKernels: create_mirror_and_copy takes a Matrix; for a View, use "
                "Kokkos::create_mirror_view_and_copy");
  auto mirror = detail::MatrixAccess::allocate_like<typename Space::memory_space>(
      matrix, "MXKernels::mirror");
  MXKernels::deep_copy(mirror, matrix);
  return mirror;
}

}  // namespace MXKernels
