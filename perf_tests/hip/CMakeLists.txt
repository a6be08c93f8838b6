if(TARGET mxkernels_simulator)
  find_package(nlohmann_json REQUIRED)
  mxkernels_add_perf_test(amd_counts_perf counts.cpp)
  target_link_libraries(amd_counts_perf
    PRIVATE mxkernels_amd_counts MXKernels nlohmann_json::nlohmann_json)
endif()
if(Kokkos_ENABLE_HIP)
  mxkernels_add_perf_test(amd_cold_perf cold.cpp)
endif()
