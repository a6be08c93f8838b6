// All that the choice of a kernel may know of the hardware.
#pragma once

#include <cstdint>

namespace MXKernels::detail {

enum class Architecture : std::uint8_t {
  other_host,
  x86_avx2,
  x86_avx512_vnni,
  other_device,
  ampere,  // any NVIDIA GPU from sm_80 on, but for Hopper
  hopper,
  gfx90a,
  gfx942,
  gfx950,
};

constexpr bool is_host(Architecture architecture) {
  return architecture < Architecture::other_device;
}

struct Device {
  Architecture architecture = Architecture::other_host;
  int processors = 1;  // the instance's threads, or the GPU's multiprocessors or compute units
};

}  // namespace MXKernels::detail
