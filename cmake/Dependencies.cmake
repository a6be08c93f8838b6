# Nothing is downloaded here: Kokkos is the parent project's, or an installed one.
if(NOT TARGET Kokkos::kokkos)
  find_package(Kokkos QUIET)
  if(NOT Kokkos_FOUND)
    message(FATAL_ERROR "MXKernels needs Kokkos 3.4 or later. Set Kokkos_ROOT to its prefix, or "
                        "use scripts/build, which builds one.")
  endif()
  if(Kokkos_VERSION VERSION_LESS 3.4)
    message(FATAL_ERROR "MXKernels needs Kokkos 3.4 or later, but ${Kokkos_DIR} holds "
                        "${Kokkos_VERSION}.")
  endif()
  message(STATUS "MXKernels: Kokkos ${Kokkos_VERSION} (${Kokkos_DEVICES}) from ${Kokkos_DIR}")
endif()
include(${CMAKE_CURRENT_LIST_DIR}/KokkosBackends.cmake)

# Set by the presets, so that "hip" never quietly gives a host build.
if(MXKernels_REQUIRED_BACKEND AND NOT Kokkos_ENABLE_${MXKernels_REQUIRED_BACKEND})
  message(FATAL_ERROR "This preset needs a Kokkos with ${MXKernels_REQUIRED_BACKEND}, but "
                      "${Kokkos_DIR} has ${Kokkos_DEVICES}. Set Kokkos_ROOT to another.")
endif()

# For the kernel `blas`, and as the tests' oracle and the benchmarks' baseline.
if(NOT TARGET Kokkos::kokkoskernels AND (PROJECT_IS_TOP_LEVEL OR MXKernels_ENABLE_BLAS
    OR MXKernels_ENABLE_TESTS OR MXKernels_ENABLE_PERF_TESTS))
  find_package(KokkosKernels QUIET HINTS ${Kokkos_DIR}/../KokkosKernels)
  if(NOT KokkosKernels_FOUND)
    message(STATUS "MXKernels: no Kokkos Kernels, so no kernel blas and no KokkosBlas::gemm")
  endif()
endif()
set(can_build OFF)
if(PROJECT_IS_TOP_LEVEL AND TARGET Kokkos::kokkoskernels)
  set(can_build ON)
endif()
option(MXKernels_ENABLE_BLAS "Build the kernel blas, which calls Kokkos Kernels" ${can_build})
if(MXKernels_ENABLE_BLAS AND NOT TARGET Kokkos::kokkoskernels)
  message(FATAL_ERROR "MXKernels_ENABLE_BLAS needs Kokkos Kernels. Set KokkosKernels_ROOT to its "
                      "prefix, or turn the option off.")
endif()
