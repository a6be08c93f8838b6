// The handles by which the HIP runtime knows the kernels.
#pragma once

#if defined(__HIP__) && !defined(__HIP_DEVICE_COMPILE__)
#include <hip/hip_runtime.h>  // the compiler's host stubs call into it
#endif

namespace MXKernels::detail::hip {

const void* tile_gemm_entry(int variant);
const void* large_gemm_entry(int variant);
const void* general_gemm_entry(int variant);
const void* sum_partials_entry();
const void* sum_double_partials_entry();
const void* convert_entry(int kernel);

}  // namespace MXKernels::detail::hip
