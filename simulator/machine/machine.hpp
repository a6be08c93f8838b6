// Runs launches, one after another, on a set of buffers.
#pragma once

#include <array>
#include <random>
#include <span>
#include <vector>

#include "code_object.hpp"
#include "wave.hpp"

namespace MXKernels::simulator {

class Machine {
 public:
  // The seed picks the order of workgroups, how waves interleave, and what unsettled hardware does.
  Machine(Architecture architecture, std::vector<Region> regions, u32 seed);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  // Throws a Fault that names the kernel, the workgroup, the wave and the instruction.
  LaunchCounts run(const KernelCode& kernel, std::array<u32, 3> workgroups, int threads,
                   std::span<const std::byte> arguments);

  void written_by_host(const detail::Footprint& bytes) { memory_.written_by_host(bytes); }

 private:
  void run_workgroup(const KernelCode& kernel, std::array<u32, 3> id, std::vector<Wave>& waves);

  Architecture architecture_;
  u32 seed_;
  std::mt19937 random_;
  Progress progress_;
  Lds lds_;
  GlobalMemory memory_;
};

}  // namespace MXKernels::simulator
