if(NOT Kokkos_ENABLE_CUDA)
  return()
endif()

# For the Python scripts here. It holds the Hopper kernels alone, and so needs no Kokkos.
find_package(CUDAToolkit REQUIRED)
set(backend ${MXKernels_SOURCE_DIR}/src/backends/cuda)
add_library(hopper_calls MODULE
  calls.cpp ${backend}/sm90_cost.cpp ${backend}/sm90_launch.cpp ${backend}/sm90_plan.cpp
  $<TARGET_OBJECTS:mxkernels_hopper_kernels>)
mxkernels_configure_host_target(hopper_calls)
target_include_directories(hopper_calls PRIVATE ${MXKernels_SOURCE_DIR}/src)
target_link_libraries(hopper_calls PRIVATE CUDA::cudart)
