mxkernels_add_part(mxkernels_cuda backend.cpp cost.cpp plan.cpp)

include(${MXKernels_SOURCE_DIR}/cmake/CudaKernels.cmake)
mxkernels_add_hopper_part(mxkernels_hopper_kernels
  fused_gemm.cu
  int8_gemm.cu
  quantize.cu
  staged_gemm.cu
  staging.cu)
