// The simulated GPUs as targets of the contract suite.
#include <gtest/gtest.h>

#include <algorithm>

#include "simulated_gpu.hpp"

namespace MXKernels::test {
namespace {

class SimulatorTarget : public Target {
 public:
  explicit SimulatorTarget(const simulator::Gpu& gpu) : gpu_(gpu) {}

  Packing native() const override { return Packing::aiter; }
  bool is_tuned() const override { return true; }

  std::vector<ListedKernel> kernels(const AnyProblem& problem) override {
    std::vector<ListedKernel> listed;
    for (const auto& [kernel, cost] : simulator::rank_kernels(gpu_, problem)) {
      listed.push_back(kernel);
    }
    // To keep the suite short, the largest weights run on only the kernels ranked first.
    const auto* gemm = std::get_if<GemmProblem>(&problem);
    if (gemm != nullptr && gemm->n() * gemm->k() > Index{1} << 21) {
      listed.resize(std::min<std::size_t>(listed.size(), 3));
    }
    return listed;
  }

  void run(const AnyProblem& problem, const ListedKernel& kernel) override {
    try {
      simulator::simulate(gpu_, problem, kernel, ++seed_);
    } catch (const simulator::Fault& fault) {
      ADD_FAILURE() << fault.what() << " (seed " << seed_ << ")";
    }
  }

 private:
  simulator::Gpu gpu_;
  std::uint32_t seed_ = GTEST_FLAG_GET(random_seed);  // --gtest_random_seed gives other orders
};

}  // namespace

std::vector<TargetFactory> targets() {
  std::vector<TargetFactory> factories;
  for (const simulator::Gpu& gpu : simulator::all_gpus) {
    factories.push_back({.name = gpu.name, .make = [gpu]() -> std::unique_ptr<Target> {
                           if (simulator::code_for(gpu) == nullptr) return nullptr;
                           return std::make_unique<SimulatorTarget>(gpu);
                         }});
  }
  return factories;
}

}  // namespace MXKernels::test
