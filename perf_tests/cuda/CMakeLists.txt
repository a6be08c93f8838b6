if(NOT Kokkos_ENABLE_CUDA)
  return()
endif()

find_package(CUDAToolkit REQUIRED)
if(NOT TARGET CUDA::cublasLt)
  message(STATUS "MXKernels: no cuBLASLt, so no hopper_perf")
  return()
endif()

# Host code, which need not pass through nvcc.
add_library(mxkernels_hopper_peers OBJECT cublas_peer.cpp graph_timing.cpp)
mxkernels_configure_host_target(mxkernels_hopper_peers)
target_include_directories(mxkernels_hopper_peers PRIVATE ..)
target_link_libraries(mxkernels_hopper_peers PUBLIC CUDA::cublasLt benchmark::benchmark)

mxkernels_add_perf_test(hopper_perf layers.cpp main.cpp plain_kernels.cpp scalar_types.cpp)
target_link_libraries(hopper_perf PRIVATE mxkernels_hopper_peers)
