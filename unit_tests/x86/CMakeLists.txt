# A GPU build would only repeat the host build's tests; its contract suite still runs these kernels.
if(NOT TARGET mxkernels_x86 OR Kokkos_ENABLE_CUDA OR Kokkos_ENABLE_HIP)
  return()
endif()

mxkernels_add_test_library(mxkernels_x86_cases OBJECT
  choice_test.cpp
  codec_test.cpp
  groups_test.cpp
  job.cpp
  schedule_test.cpp
  values_test.cpp
  weight_only_test.cpp)
mxkernels_add_test(x86_test host_instance.cpp)
target_link_libraries(x86_test PRIVATE mxkernels_x86_cases)

# Without optimisation, a copy of every inline function that a file calls is left in its object.
get_target_property(simd_sources mxkernels_x86_simd SOURCES)
list(TRANSFORM simd_sources PREPEND ${MXKernels_SOURCE_DIR}/src/backends/x86/)
add_library(mxkernels_x86_unoptimised OBJECT ${simd_sources})
mxkernels_configure_host_target(mxkernels_x86_unoptimised)
target_compile_options(mxkernels_x86_unoptimised PRIVATE -O0 -march=cascadelake)
add_test(NAME x86_shares_no_avx_function
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=$<TARGET_OBJECTS:mxkernels_x86_unoptimised>"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake)
set_tests_properties(x86_shares_no_avx_function PROPERTIES LABELS unit)
