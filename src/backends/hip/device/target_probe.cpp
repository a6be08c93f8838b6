#include "backends/hip/target_probe.hpp"

#include "backends/hip/entry_points.hpp"
#include "wave.hpp"

namespace MXKernels::detail::hip {

MXKERNELS_KERNEL(target_is_supported ? probe_threads_in_tuned_code : probe_threads_in_other_code)
void target_probe() {}  // NOLINT(misc-use-internal-linkage): the runtime finds kernels by name

const void* target_probe_entry() { return reinterpret_cast<const void*>(&target_probe); }

}  // namespace MXKernels::detail::hip
