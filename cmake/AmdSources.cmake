# The AMD backend's files. The library builds them for a GPU, and the tests for the simulator.
set(mxkernels_amd_plan_sources cost.cpp gemm_launches.cpp operands.cpp plan_convert.cpp
  plan_gemm.cpp)
set(mxkernels_amd_device_sources device/conversions.cpp device/general_gemm.cpp
  device/large_gemm.cpp device/tile_gemm.cpp)
list(TRANSFORM mxkernels_amd_plan_sources PREPEND ${MXKernels_SOURCE_DIR}/src/backends/hip/)
list(TRANSFORM mxkernels_amd_device_sources PREPEND ${MXKernels_SOURCE_DIR}/src/backends/hip/)

# Whatever the build type: the kernels keep arrays in registers, which takes the optimiser, and the
# software encoder computes in subnormals.
set(mxkernels_amd_device_options -O3 -fno-gpu-flush-denormals-to-zero)

# See device/preload.hpp. Before LLVM 20 such a kernel traps under firmware that cannot preload.
set(mxkernels_amd_preload_option -mllvm=-amdgpu-kernarg-preload-count=7)
if(NOT Kokkos_ENABLE_HIP
    OR CMAKE_${mxkernels_kokkos_language}_COMPILER_VERSION VERSION_GREATER_EQUAL 20)
  list(APPEND mxkernels_amd_device_options ${mxkernels_amd_preload_option})
endif()
