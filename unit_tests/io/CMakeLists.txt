mxkernels_add_test_library(mxkernels_io_cases OBJECT fixture.cpp)

# What needs no Kokkos is the same in every build, so GPU builds leave it out.
if(NOT Kokkos_ENABLE_CUDA AND NOT Kokkos_ENABLE_HIP AND LINUX)
  target_sources(mxkernels_io_cases PRIVATE bad_files_test.cpp folders_test.cpp fuzz_target.cpp
    good_files_test.cpp publishers_test.cpp transforms_test.cpp)
  target_compile_definitions(mxkernels_io_cases PRIVATE
    MXKERNELS_FUZZ_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")
  if(TARGET mxk)
    target_sources(mxkernels_io_cases PRIVATE convert_folder_test.cpp convert_test.cpp
      limits_test.cpp model_fixture.cpp reference_blocks.cpp tool_run.cpp tool_test.cpp)
    target_compile_definitions(mxkernels_io_cases PRIVATE
      MXKERNELS_MXK="$<TARGET_FILE:mxk>" MXKERNELS_VERSION_TEXT="${PROJECT_VERSION}")
    if(CMAKE_CXX_FLAGS MATCHES -fsanitize=address)
      target_compile_definitions(mxkernels_io_cases PRIVATE MXKERNELS_MXK_IS_SANITIZED)
    endif()
    add_dependencies(mxkernels_io_cases mxk)
  endif()
endif()

mxkernels_add_test(io_test kokkos_test.cpp)
target_link_libraries(io_test PRIVATE mxkernels_io_cases MXKernels::io)
mxkernels_skip_optimisation(mxkernels_io_cases)
mxkernels_skip_optimisation(io_test)

if(TARGET mxk)
  # For the fuzzer's plans. It comes last, so that the libraries supply what it has copies of.
  target_link_libraries(io_test PRIVATE MXKernels::MXKernels mxkernels_tool_parts)
  add_test(NAME mxk.runs_without_a_device COMMAND mxk --version)
  add_test(NAME mxk.needs_no_gpu_runtime COMMAND ${CMAKE_READELF} --dynamic --sections $<TARGET_FILE:mxk>)
  set_tests_properties(mxk.runs_without_a_device mxk.needs_no_gpu_runtime PROPERTIES LABELS unit)
  set_tests_properties(mxk.needs_no_gpu_runtime PROPERTIES
    FAIL_REGULAR_EXPRESSION "libamdhip|libhsa|libcuda|libkokkos|hip_fatbin")
endif()
