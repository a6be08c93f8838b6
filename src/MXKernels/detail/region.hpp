#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>

namespace MXKernels::detail {

// A Kokkos Tools region. With no tool listening, it does not even build the name's string.
class Region {
 public:
  template <std::invocable MakeName>
  explicit Region(const MakeName& make_name) : open_(Kokkos::Profiling::profileLibraryLoaded()) {
    if (open_) Kokkos::Profiling::pushRegion(make_name());
  }
  explicit Region(const char* name) : Region([name] { return name; }) {}
  ~Region() {
    if (open_) Kokkos::Profiling::popRegion();
  }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;

 private:
  bool open_;
};

}  // namespace MXKernels::detail
