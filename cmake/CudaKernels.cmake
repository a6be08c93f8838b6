# wgmma needs the sm_90a target, which nvcc cannot mix with the architecture flag that Kokkos passes
# on. So the kernels are parts in CMake's CUDA language. They are built whatever GPU Kokkos was
# built for, and chosen at run time.

mxkernels_enable_cuda(90a-real)

function(mxkernels_add_cuda_part target architectures)
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target} PRIVATE ${MXKernels_SOURCE_DIR}/src)
  set_target_properties(${target} PROPERTIES
    CUDA_ARCHITECTURES "${architectures}"
    CUDA_SEPARABLE_COMPILATION OFF
    CUDA_STANDARD 20
    CUDA_STANDARD_REQUIRED ON
    POSITION_INDEPENDENT_CODE ON)
  if(MXKernels_WARNINGS_AS_ERRORS)
    target_compile_options(${target} PRIVATE --Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror)
  endif()
  target_sources(MXKernels PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()
