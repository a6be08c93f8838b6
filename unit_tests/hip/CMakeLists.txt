# The AMD backend's dealings with its compiler and its runtime.
if(Kokkos_ENABLE_HIP)
  mxkernels_add_test(hip_runtime_test runtime_test.cpp)
elseif(TARGET mxkernels_simulator)
  include(${MXKernels_SOURCE_DIR}/cmake/AmdSources.cmake)
  add_test(NAME hip.other_targets COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_targets
    ${MXKERNELS_AMD_CLANG} ${mxkernels_amd_device_sources})
  set_tests_properties(hip.other_targets PROPERTIES
    LABELS unit SKIP_REGULAR_EXPRESSION "NOTFOUND: command not found")
endif()
