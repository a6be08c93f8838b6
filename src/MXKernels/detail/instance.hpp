// An instance of any enabled execution space, so that compiled code can take the caller's.
#pragma once

#include <Kokkos_Core.hpp>
#include <type_traits>
#include <variant>

namespace MXKernels::detail {

template <class Variant, class... Types>
struct AppendDistinct {
  using type = Variant;
};

template <class... Held, class Next, class... Rest>
struct AppendDistinct<std::variant<Held...>, Next, Rest...>
    : AppendDistinct<std::conditional_t<(std::is_same_v<Next, Held> || ...), std::variant<Held...>,
                                        std::variant<Held..., Next>>,
                     Rest...> {};

// Kokkos enables at most one device space, one parallel host space, and Serial.
struct Instance {
  AppendDistinct<std::variant<Kokkos::DefaultHostExecutionSpace>,
#ifdef KOKKOS_ENABLE_SERIAL
                 Kokkos::Serial,
#endif
                 Kokkos::DefaultExecutionSpace>::type space;
};

template <class Exec, class MemorySpace>
inline constexpr bool can_access = Kokkos::SpaceAccessibility<Exec, MemorySpace>::accessible;

template <class Exec>
inline constexpr bool runs_on_host = std::is_same_v<typename Exec::memory_space, Kokkos::HostSpace>;

}  // namespace MXKernels::detail
