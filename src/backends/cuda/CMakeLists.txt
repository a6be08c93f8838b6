mxkernels_add_part(mxkernels_cuda
  backend.cpp
  sm80_cost.cpp
  sm80_plan.cpp
  sm90_cost.cpp
  sm90_launch.cpp
  sm90_plan.cpp)

include(${MXKernels_SOURCE_DIR}/cmake/CudaKernels.cmake)

# These have PTX for later GPUs. Hopper gets the same PTX, assembled here so that its first call
# need not wait for the driver to do so.
mxkernels_add_cuda_part(mxkernels_ampere_kernels 80
  sm80_bf16_gemm.cu
  sm80_reduction.cu
  sm80_staging.cu)
target_compile_options(mxkernels_ampere_kernels PRIVATE --generate-code=arch=compute_80,code=sm_90)
# Hopper multiplies doubles twice as fast with an instruction of its own.
mxkernels_add_cuda_part(mxkernels_f64_kernels "80;90-real" sm80_f64_gemm.cu)

mxkernels_add_cuda_part(mxkernels_hopper_kernels 90a-real
  sm90_fp8_gemm.cu
  sm90_fused_gemm.cu
  sm90_quantize.cu
  sm90_staged_gemm.cu
  sm90_staging.cu)
