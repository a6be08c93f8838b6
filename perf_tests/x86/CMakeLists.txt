# These time the default execution space against peers that run on the host.
if(NOT TARGET mxkernels_x86 OR Kokkos_ENABLE_CUDA OR Kokkos_ENABLE_HIP)
  return()
endif()

mxkernels_add_perf_test(x86_convert_perf convert.cpp)
mxkernels_add_perf_test(x86_epilogue_perf epilogue.cpp)
mxkernels_add_perf_test(x86_formats_perf formats.cpp)
mxkernels_add_perf_test(x86_gemm_perf gemm.cpp)
mxkernels_add_perf_test(x86_grouped_perf grouped.cpp)

find_package(ggml QUIET)
if(ggml_FOUND)
  target_sources(x86_gemm_perf PRIVATE ggml_peer.cpp)
  target_link_libraries(x86_gemm_perf PRIVATE ggml::ggml)
  target_compile_definitions(x86_gemm_perf PRIVATE MXKERNELS_HAS_GGML)
else()
  message(STATUS "MXKernels: no ggml, so no comparison with it; set ggml_ROOT for one")
endif()

if(TARGET Kokkos::kokkoskernels)
  mxkernels_add_perf_test(portable_perf portable.cpp)
  target_link_libraries(portable_perf PRIVATE Kokkos::kokkoskernels)
endif()
