// What the contract suite runs on: a Kokkos execution space, or the simulator.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "MXKernels/records/kernel_info.hpp"
#include "core/any_problem.hpp"
#include "core/footprint.hpp"

namespace MXKernels::test {

using namespace detail;

// The pointers of its problems are to host memory.
class Target {
 public:
  virtual ~Target() = default;

  virtual Packing native() const = 0;

  // Whether the main job should reach something better than `portable`.
  virtual bool is_tuned() const = 0;

  // Makes composed plans cut small problems into slabs.
  virtual void set_slab_budget(std::size_t bytes) = 0;

  // All that can run the problem with the default workspace, the chosen one first.
  virtual std::vector<KernelInfo> kernels(const AnyProblem& problem) = 0;

  // Gives the kernel just the workspace that it asked for, full of NaN, and waits for the outputs.
  virtual void run(const AnyProblem& problem, const KernelInfo& kernel) = 0;
};

struct TargetFactory {
  std::string name;
  // Returns null where the device or a tool is missing; the tests then report a skip.
  std::function<std::unique_ptr<Target>()> make;

  friend void PrintTo(const TargetFactory& factory, std::ostream* out) { *out << factory.name; }
};

// Each executable that links the suite defines this. It is called before main.
std::vector<TargetFactory> targets();

// Gets each non-empty operand's bytes, and returns the address to use for them.
using Relocation = std::function<void*(const Footprint& bytes, bool is_output)>;

AnyProblem relocate(AnyProblem problem, const Relocation& move);

}  // namespace MXKernels::test
