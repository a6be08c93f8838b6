#include "backend.hpp"

namespace MXKernels::detail::x86 {

Architecture detect_architecture() {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    return Architecture::other_host;
  }
  const bool vnni = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vnni");
  return vnni ? Architecture::x86_avx512_vnni : Architecture::x86_avx2;
}

}  // namespace MXKernels::detail::x86
