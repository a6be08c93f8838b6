// The differences between Kokkos 3.4 and 5.x that we meet.
#pragma once

#include <Kokkos_Core.hpp>
#include <type_traits>

namespace MXKernels::detail {

#ifdef KOKKOS_ENABLE_HIP
#if KOKKOS_VERSION >= 40000
using HipExecutionSpace = Kokkos::HIP;
#else
using HipExecutionSpace = Kokkos::Experimental::HIP;
#endif
#endif

// bhalf_t came with 3.6, and is an alias of float wherever the compiler lacks the type.
#if KOKKOS_VERSION >= 30600
template <class T>
inline constexpr bool is_kokkos_bfloat16 =
    std::is_same_v<T, Kokkos::Experimental::bhalf_t> && sizeof(T) == 2;
#else
template <class T>
inline constexpr bool is_kokkos_bfloat16 = false;
#endif

// half_t is such an alias too.
template <class T>
inline constexpr bool is_kokkos_float16 =
    std::is_same_v<T, Kokkos::Experimental::half_t> && sizeof(T) == 2;

// Keeps a View's allocation alive, whatever the View's type. Kokkos has no public name for it.
using ViewOwner = Kokkos::Impl::SharedAllocationTracker;

template <class View>
ViewOwner owner_of(const View& view) {
  return view.impl_track();
}

// Before instances could be compared, a host space had only one.
template <class Exec>
bool compare_equal(const Exec& a, const Exec& b) {
  if constexpr (requires { a == b; }) {
    return a == b;
  } else {
    return true;
  }
}

}  // namespace MXKernels::detail
