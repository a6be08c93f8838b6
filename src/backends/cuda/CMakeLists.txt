mxkernels_add_part(mxkernels_cuda backend.cpp sm90_cost.cpp sm90_launch.cpp sm90_plan.cpp)

include(${MXKernels_SOURCE_DIR}/cmake/CudaKernels.cmake)
mxkernels_add_hopper_part(mxkernels_hopper_kernels
  sm90_fp8_gemm.cu
  sm90_fused_gemm.cu
  sm90_quantize.cu
  sm90_staged_gemm.cu
  sm90_staging.cu)
