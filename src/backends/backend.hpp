// What a backend gives the dispatcher, and what it gets. Nothing here needs Kokkos.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "MXKernels/records/problem.hpp"

namespace MXKernels::detail {

enum class Architecture : std::uint8_t {
  other_host,
  x86_avx2,
  x86_avx512_vnni,
  other_device,
  hopper,
  gfx90a,
  gfx942,
  gfx950,
};

constexpr bool is_host(Architecture architecture) {
  return architecture < Architecture::other_device;
}

// All that the choice of a kernel may know of the hardware.
struct Device {
  Architecture architecture = Architecture::other_host;
  int processors = 1;  // the instance's threads, or the GPU's multiprocessors or compute units
};

// The caller's workspace: aligned to 256 bytes, and holding anything when a call starts.
struct Scratch {
  static constexpr std::size_t alignment = 256;
  std::byte* data = nullptr;
  std::size_t bytes = 0;
};

struct Instance;

// Where a call runs.
struct Context {
  Device device;
  Scratch scratch;
  const Instance* instance = nullptr;
  void* stream = nullptr;  // a cudaStream_t or a hipStream_t
  int device_id = 0;       // of the stream's GPU, which need not be the current one
};

struct Estimate {
  double cost = 0;  // in any unit that the kernels of one table share
  std::size_t workspace_bytes = 0;
};

// A kernel sees only valid problems; a tuned one, only those in which no extent is 0.
template <class Problem>
struct Kernel {
  const char* name;
  // A pure function, which looks at the alignment of pointers but never through them. It returns
  // nothing if the kernel cannot run the problem on the device.
  std::optional<Estimate> (*estimate)(const Problem&, const Device&);
  // Never allocates or waits for the device. Throws std::runtime_error if the launch fails.
  void (*launch)(const Problem&, const Context&);
};

template <class Problem>
using KernelTable = std::span<const Kernel<Problem>>;

struct Backend {
  Packing native = Packing::row_major;
  KernelTable<GemmProblem> gemm = {};
  KernelTable<QuantizeProblem> quantize = {};
  KernelTable<DequantizeProblem> dequantize = {};
  KernelTable<RepackProblem> repack = {};
};

}  // namespace MXKernels::detail
