// The simulated GPUs as targets of the contract suite.
#include <gtest/gtest.h>

#include <algorithm>

#include "backends/hip/tables.hpp"
#include "core/route.hpp"
#include "simulator/simulated_gpu.hpp"
#include "support/target.hpp"

namespace MXKernels::test {
namespace {

// A shape that is there for the large tiles shows nothing new of the small ones, and takes long.
bool has_many_tiles(const KernelInfo& kernel, const GemmProblem& problem) {
  const auto name_of = [](const hip::NamedRecipe& named) {
    return std::string_view(named.name.c_str());
  };
  const hip::Tiling shape =
      std::ranges::find(hip::gemm_recipes, parse_name(kernel.name).kernel, name_of)
          ->recipe.tiling();
  const Index rows = ceil_div(problem.m(), shape.rows);
  const Index cols = ceil_div(problem.n(), shape.cols);
  return rows > 2 && cols > 2 && rows * cols > 16;
}

class SimulatorTarget : public Target {
 public:
  explicit SimulatorTarget(const simulator::Gpu& gpu) : gpu_(gpu) {}

  Packing native() const override { return Packing::aiter; }
  bool is_tuned() const override { return true; }
  void set_slab_budget(std::size_t bytes) override { gpu_.slab_budget = bytes; }

  std::vector<KernelInfo> kernels(const AnyProblem& problem) override {
    std::vector<KernelInfo> listed;
    const auto* gemm = std::get_if<GemmProblem>(&problem);
    for (const auto& [kernel, cost] : simulator::rank_kernels(gpu_, problem)) {
      if (listed.empty() || gemm == nullptr || !has_many_tiles(kernel, *gemm))
        listed.push_back(kernel);
    }
    // To keep the suite short, the largest weights run on only the kernels ranked first.
    if (gemm != nullptr && gemm->n() * gemm->k() > Index{1} << 21) {
      listed.resize(std::min<std::size_t>(listed.size(), 3));
    }
    return listed;
  }

  void run(const AnyProblem& problem, const KernelInfo& kernel) override {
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
