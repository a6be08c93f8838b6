cmake_minimum_required(VERSION 3.25)

file(STRINGS src/MXKernels/version.hpp version REGEX "^#define MXKERNELS_VERSION ")
string(REGEX MATCH "([0-9]+)([0-9][0-9])([0-9][0-9])$" version "${version}")
math(EXPR minor ${CMAKE_MATCH_2})
math(EXPR patch ${CMAKE_MATCH_3})
project(MXKernels VERSION ${CMAKE_MATCH_1}.${minor}.${patch} LANGUAGES CXX
  DESCRIPTION "Microscaled (MX) quantisation and GEMM for Kokkos applications")

option(MXKernels_ENABLE_TESTS "Build the unit tests" ${PROJECT_IS_TOP_LEVEL})
option(MXKernels_ENABLE_SIMULATOR "With the tests, run the AMD kernels in the simulator" ON)
option(MXKernels_ENABLE_PERF_TESTS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(MXKernels_ENABLE_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(MXKernels_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)

set(CMAKE_CXX_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  enable_testing()
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(src)
include(cmake/Components.cmake)
include(cmake/Install.cmake)

if(MXKernels_ENABLE_TESTS)
  # A CUDA build would only repeat the host build's simulation.
  if(MXKernels_ENABLE_SIMULATOR AND NOT Kokkos_ENABLE_CUDA)
    add_subdirectory(simulator)
  endif()
  add_subdirectory(unit_tests)
endif()
if(MXKernels_ENABLE_PERF_TESTS)
  add_subdirectory(perf_tests)
endif()
if(MXKernels_ENABLE_EXAMPLES)
  add_subdirectory(examples)
endif()
