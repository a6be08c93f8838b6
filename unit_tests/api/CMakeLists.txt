mxkernels_add_test(api_test
  instances_test.cpp
  blas_test.cpp
  errors_test.cpp
  expert_layer_test.cpp
  fixture.cpp
  formats_test.cpp
  gemm_test.cpp
  in_kernel_test.cpp
  large_test.cpp
  layers_test.cpp
  matrix_test.cpp
  slice_test.cpp
  tools_test.cpp)
mxkernels_skip_optimisation(api_test)
if(MXKernels_ENABLE_BLAS)
  target_include_directories(api_test SYSTEM PRIVATE
    $<TARGET_PROPERTY:Kokkos::kokkoskernels,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(api_test PRIVATE MXKERNELS_HAS_KOKKOS_KERNELS)
endif()

add_test(NAME api_test.large
  COMMAND api_test --gtest_also_run_disabled_tests --gtest_filter=*.DISABLED_*)
set_tests_properties(api_test.large PROPERTIES
  LABELS large RUN_SERIAL ON SKIP_REGULAR_EXPRESSION "SKIPPED" ENVIRONMENT OMP_PROC_BIND=false)

if(NOT Kokkos_ENABLE_CUDA AND NOT Kokkos_ENABLE_HIP)
  mxkernels_add_test(fast_math_test fast_math_test.cpp)
  set_source_files_properties(fast_math_test.cpp PROPERTIES COMPILE_OPTIONS "-O3;-ffast-math")
  target_link_options(fast_math_test PRIVATE -ffast-math)
endif()
