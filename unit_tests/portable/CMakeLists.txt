# A GPU build would only repeat what the host plays.
if(Kokkos_ENABLE_CUDA)
  mxkernels_add_test(portable_test kokkos_gemm_test.cpp)
elseif(NOT Kokkos_ENABLE_HIP)
  mxkernels_add_test(portable_test
    bands_test.cpp kokkos_gemm_test.cpp team_dequantize_test.cpp team_gemm_test.cpp)
endif()
