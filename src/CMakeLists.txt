# The files that include Kokkos. All others are parts, which a plain host compiler builds.
add_library(MXKernels
  backends/blas/dense_gemm.cpp
  backends/portable/device.cpp
  kokkos/arguments.cpp
  kokkos/blas.cpp
  kokkos/convert.cpp
  kokkos/deep_copy.cpp
  kokkos/expert_layer.cpp
  kokkos/gemm.cpp
  kokkos/host_threads.cpp
  kokkos/platform.cpp
  kokkos/workspace.cpp)
add_library(MXKernels::MXKernels ALIAS MXKernels)
target_link_libraries(MXKernels PUBLIC Kokkos::kokkos)
mxkernels_configure_target(MXKernels)
mxkernels_compile_as_one(MXKernels)
set_source_files_properties(backends/portable/device.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(MXKernels_ENABLE_BLAS)
  target_link_libraries(MXKernels PRIVATE Kokkos::kokkoskernels)
  target_compile_definitions(MXKernels PRIVATE MXKERNELS_HAS_KOKKOS_KERNELS)
endif()
set_target_properties(MXKernels PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION})  # the soname too, since any release may change the binary interface

# Links, so that a parent project's include path gains these names and none of our other folders.
set(include_dir ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${include_dir})
foreach(name MXKernels MXKernels.hpp MXKernels_IO.hpp)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${include_dir}/${name} SYMBOLIC)
endforeach()
target_include_directories(MXKernels INTERFACE $<BUILD_INTERFACE:${include_dir}>)

mxkernels_add_part(mxkernels_core
  backends/portable/host.cpp
  backends/reference/activation.cpp
  backends/reference/codec.cpp
  backends/reference/gemm.cpp
  core/call_plan.cpp
  core/choice.cpp
  core/expert_layer.cpp
  core/footprint.cpp
  core/matrix_shape.cpp
  core/platform.cpp
  core/route.cpp
  core/slice.cpp
  core/validate.cpp)

# The tuned backends follow the processor and the Kokkos that was found.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  add_subdirectory(backends/x86)
  target_compile_definitions(mxkernels_core PRIVATE MXKERNELS_HAS_X86)
endif()
if(Kokkos_ENABLE_CUDA)
  add_subdirectory(backends/cuda)
endif()
if(Kokkos_ENABLE_HIP)
  add_subdirectory(backends/hip)
endif()
