# The files that include Kokkos. All others are parts, which a plain host compiler builds.
add_library(MXKernels
  backends/host_threads.cpp
  backends/portable/convert.cpp
  backends/portable/gemm.cpp
  dispatch/arguments.cpp
  dispatch/context.cpp
  dispatch/convert.cpp
  dispatch/deep_copy.cpp
  dispatch/gemm.cpp
  dispatch/workspace.cpp)
add_library(MXKernels::MXKernels ALIAS MXKernels)
target_link_libraries(MXKernels PUBLIC Kokkos::kokkos)
mxkernels_configure_target(MXKernels)
set_target_properties(MXKernels PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION})  # the soname too, since any release may change the binary interface

target_sources(MXKernels PUBLIC FILE_SET HEADERS FILES
  MXKernels.hpp
  MXKernels_Convert.hpp
  MXKernels_Copy.hpp
  MXKernels_Gemm.hpp
  MXKernels_GemmOptions.hpp
  MXKernels_Matrix.hpp
  MXKernels_Slice.hpp
  MXKernels_Workspace.hpp
  backends/groups.hpp
  backends/instance.hpp
  backends/kokkos_versions.hpp
  backends/problem.hpp
  dispatch/bias.hpp
  dispatch/calls.hpp
  dispatch/matrix_records.hpp
  dispatch/matrix_shape.hpp
  dispatch/records.hpp
  dispatch/region.hpp
  format/arithmetic.hpp
  format/dense.hpp
  format/extents.hpp
  format/options.hpp
  format/packed.hpp
  format/storage.hpp)

mxkernels_add_part(mxkernels_core
  backends/portable/backend.cpp
  backends/reference/activation.cpp
  backends/reference/codec.cpp
  backends/reference/gemm.cpp
  dispatch/footprint.cpp
  dispatch/matrix_shape.cpp
  dispatch/slice.cpp
  dispatch/tuned.cpp
  dispatch/validate.cpp)

# The tuned backends follow the processor and the Kokkos that was found.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  add_subdirectory(backends/x86)
  target_compile_definitions(mxkernels_core PRIVATE MXKERNELS_HAS_X86)
endif()
if(Kokkos_ENABLE_CUDA)
  add_subdirectory(backends/cuda)
  target_compile_definitions(mxkernels_core PRIVATE MXKERNELS_HAS_CUDA)
endif()
if(Kokkos_ENABLE_HIP)
  add_subdirectory(backends/hip)
  target_compile_definitions(mxkernels_core PRIVATE MXKERNELS_HAS_HIP)
endif()
