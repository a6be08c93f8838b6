find_package(benchmark REQUIRED)

add_library(mxkernels_perf_report OBJECT common/options.cpp common/summary.cpp)
mxkernels_configure_host_target(mxkernels_perf_report)
target_link_libraries(mxkernels_perf_report PUBLIC benchmark::benchmark)
target_compile_definitions(mxkernels_perf_report PRIVATE
  MXKERNELS_HAS_BENCHMARK_1_8=$<VERSION_GREATER_EQUAL:${benchmark_VERSION},1.8>)

add_library(mxkernels_perf_common STATIC common/blas_baseline.cpp common/workload.cpp)
mxkernels_configure_target(mxkernels_perf_common)
mxkernels_compile_as_one(mxkernels_perf_common)
target_include_directories(mxkernels_perf_common PUBLIC . ../unit_tests)
target_link_libraries(mxkernels_perf_common PUBLIC MXKernels mxkernels_perf_report)
if(TARGET Kokkos::kokkoskernels)
  target_link_libraries(mxkernels_perf_common PRIVATE Kokkos::kokkoskernels)
  target_compile_definitions(mxkernels_perf_common PRIVATE MXKERNELS_HAS_KOKKOS_KERNELS)
endif()

# An executable that `ctest -L perf` runs, leaving TARGET.json beside it.
function(mxkernels_add_perf_test target)
  add_executable(${target} ${ARGN})
  mxkernels_configure_target(${target})
  target_link_libraries(${target} PRIVATE mxkernels_perf_common)
  add_test(NAME ${target} COMMAND ${target} --benchmark_out=${target}.json)
  set_tests_properties(${target} PROPERTIES
    LABELS perf RUN_SERIAL ON SKIP_RETURN_CODE 77
    ENVIRONMENT OMP_PROC_BIND=false)
endfunction()

mxkernels_add_perf_test(gemm_perf gemm.cpp)

foreach(backend x86 cuda hopper hip)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${backend}/CMakeLists.txt)
    add_subdirectory(${backend})
  endif()
endforeach()
