#include "platform.hpp"

#include "backends/portable/backend.hpp"
#include "backends/x86/backend.hpp"

namespace MXKernels::detail {

Platform host_platform() {
  Platform platform{
      .context = {}, .tuned = &no_tuned_kernels, .portable = &portable::host_backend()};
#ifdef MXKERNELS_HAS_X86
  platform.context.device.architecture = x86::detect_architecture();
  if (platform.context.device.architecture != Architecture::other_host) {
    platform.tuned = &x86::backend();
  }
#endif
  return platform;
}

}  // namespace MXKernels::detail
