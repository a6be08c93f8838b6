// The one file that knows which tuned backends were built.
#include "tuned.hpp"

#include "backends/cuda/backend.hpp"
#include "backends/hip/backend.hpp"
#include "backends/x86/backend.hpp"

namespace MXKernels::detail {

const Backend& tuned_backend(const Device& device) {
  static constexpr Backend none{};
  switch (device.architecture) {
#ifdef MXKERNELS_HAS_X86
    case Architecture::x86_avx2:
    case Architecture::x86_avx512_vnni:
      return x86::backend();
#endif
#ifdef MXKERNELS_HAS_CUDA
    case Architecture::hopper:
      return cuda::backend();
#endif
#ifdef MXKERNELS_HAS_HIP
    case Architecture::gfx90a:
    case Architecture::gfx942:
    case Architecture::gfx950:
      return hip::backend();
#endif
    default:
      return none;
  }
}

Architecture host_architecture() {
#ifdef MXKERNELS_HAS_X86
  return x86::detect_architecture();
#else
  return Architecture::other_host;
#endif
}

}  // namespace MXKernels::detail
