// A library may hold code for a generic target such as gfx9-4-generic, in which our kernels are
// empty. Only the runtime knows which code it loaded for a GPU, so the host asks it about a kernel
// that is never launched, and whose size of workgroup tells the two kinds of code apart.
#pragma once

namespace MXKernels::detail::hip {

inline constexpr int probe_threads_in_tuned_code = 64;
inline constexpr int probe_threads_in_other_code = 128;

const void* target_probe_entry();

}  // namespace MXKernels::detail::hip
