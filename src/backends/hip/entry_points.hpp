// The handles by which the HIP runtime knows the kernels.
#pragma once

#if defined(__HIP__) && !defined(__HIP_DEVICE_COMPILE__)
#include <hip/hip_runtime.h>  // the compiler's host stubs call into it
#endif

namespace MXKernels::detail::hip {

const void* tile_gemm_entry(int variant);
const void* large_gemm_entry(int variant);
const void* sum_partials_entry();
const void* quantize_rows_entry(int element_bytes);
const void* quantize_strided_entry(int element_bytes);
const void* repack_entry();

}  // namespace MXKernels::detail::hip
