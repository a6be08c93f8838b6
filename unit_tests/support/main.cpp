#include <gtest/gtest.h>

#include <Kokkos_Core.hpp>

#include "device_present.hpp"
#include "kokkos_runtime.hpp"

bool MXKernels::test::start_kokkos() {
  static const bool can_start = !device_is_missing();
  if (can_start && !Kokkos::is_initialized()) Kokkos::initialize();
  return can_start;
}

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  if (Kokkos::is_initialized()) Kokkos::finalize();
  return status;
}
