if(TARGET mxkernels_simulator)
  find_package(nlohmann_json REQUIRED)
  mxkernels_add_perf_test(amd_counts_perf counts.cpp)
  target_link_libraries(amd_counts_perf
    PRIVATE mxkernels_amd_counts MXKernels nlohmann_json::nlohmann_json)
  add_test(NAME amd_fit_test
    COMMAND /usr/bin/python3 -B ${MXKernels_SOURCE_DIR}/unit_tests/amd/fit_test.py
      $<TARGET_FILE:amd_counts_perf>)
  set_tests_properties(amd_fit_test PROPERTIES LABELS unit)
endif()
if(Kokkos_ENABLE_HIP)
  mxkernels_add_perf_test(amd_cold_perf cold.cpp)
endif()
