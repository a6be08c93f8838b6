// What a backend gives the core, and what it gets. Nothing here needs Kokkos.
#pragma once

#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <type_traits>

#include "MXKernels/records/experts.hpp"
#include "MXKernels/records/problem.hpp"
#include "device.hpp"
#include "signature.hpp"

namespace MXKernels::detail {

// Part of the caller's workspace: aligned to 256 bytes, and holding anything when a call starts.
struct Scratch {
  static constexpr std::size_t alignment = 256;
  std::byte* data = nullptr;
  std::size_t bytes = 0;
};

struct Instance;

// Where a call runs.
struct Context {
  using Task = void (*)(const void* state, Index index);

  Device device;
  Scratch scratch;
  const Instance* instance = nullptr;
  void* stream = nullptr;  // a cudaStream_t or a hipStream_t
  int device_id = 0;       // of the stream's GPU, which need not be the current one
  // Behind for_each_task. Without it, a host runs all tasks on the calling thread.
  void (*run_tasks)(const Context&, Index count, Task task, const void* state) = nullptr;
};

struct Estimate {
  double cost = 0;  // in any unit that all the kernels of one backend share
  std::size_t workspace_bytes = 0;
};

// What planning a product found. The kernel's own choices reach its launch unread by the core.
class KernelPlan {
 public:
  KernelPlan() = default;

  template <class Choices>
  KernelPlan(const Estimate& estimate, const Choices& choices) : estimate_(estimate) {
    static_assert(std::is_trivially_copyable_v<Choices> && sizeof(Choices) <= sizeof(choices_));
    std::memcpy(choices_, &choices, sizeof(Choices));
  }

  const Estimate& estimate() const { return estimate_; }

  template <class Choices>
  Choices choices() const {
    Choices copy;
    std::memcpy(&copy, choices_, sizeof(Choices));
    return copy;
  }

 private:
  Estimate estimate_;
  std::byte choices_[160] = {};
};

// Kernels see only valid problems that their signature covers; tuned ones, only those in which no
// extent is 0. A launch never allocates or waits for the device, and throws std::runtime_error if
// it fails.
//
// `plan` and `cost` are pure functions that return nothing if the kernel cannot run the problem.
// They look at the alignment of pointers and strides, never through a pointer, and an operand in
// the workspace is null until the launch. What holds for two or more rows must hold for as many
// further down the same matrices, since the slabs of a call share one plan.
struct GemmKernel {
  const char* name;
  GemmSignature takes;
  std::optional<KernelPlan> (*plan)(const GemmProblem&, const Device&);
  void (*launch)(const GemmProblem&, const KernelPlan&, const Context&);
  // Optional: a quick lower bound on a plan's cost, by any route. Every call plans, and it skips a
  // kernel that cannot beat a plan that it already has.
  double (*min_cost)(const GemmProblem&, const Device&) = nullptr;
};

template <class Problem>
struct PassKernel {
  const char* name;
  PassSignature takes;
  std::optional<double> (*cost)(const Problem&, const Device&);
  void (*launch)(const Problem&, const Context&);
};

template <class Problem>
using PassTable = std::span<const PassKernel<Problem>>;

// The core asks `portable` for whatever a table lacks.
struct Backend {
  Packing native = Packing::row_major;
  Packing staged_scales = Packing::row_major;  // for an A that the core quantises
  std::span<const GemmKernel> gemm = {};
  PassTable<QuantizeProblem> quantize = {};
  PassTable<DequantizeProblem> dequantize = {};
  PassTable<RepackProblem> repack = {};
  PassTable<InterleaveProblem> interleave = {};
  PassTable<CopyProblem> copy = {};
  PassTable<EpilogueProblem> epilogue = {};
  PassTable<RebaseProblem> rebase = {};
  PassTable<ZeroProblem> zero = {};
  PassTable<DispatchProblem> dispatch = {};
  PassTable<CombineProblem> combine = {};
};

}  // namespace MXKernels::detail
