#include <cpuid.h>

#include "backend.hpp"

namespace MXKernels::detail::x86 {
namespace {

// Clang before 19 cannot ask __builtin_cpu_supports for F16C.
bool has_f16c() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
}

}  // namespace

Architecture detect_architecture() {
  static const bool f16c = has_f16c();  // in a virtual machine, CPUID takes microseconds
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !f16c) {
    return Architecture::other_host;
  }
  const bool vnni = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vnni");
  return vnni ? Architecture::x86_avx512_vnni : Architecture::x86_avx2;
}

}  // namespace MXKernels::detail::x86
