// Every enabled execution space as a Target.
#include <gtest/gtest.h>

#include <MXKernels.hpp>
#include <algorithm>
#include <cstring>

#include "buffer.hpp"
#include "core/choice.hpp"
#include "core/pass.hpp"
#include "core/validate.hpp"
#include "kokkos/blas.hpp"
#include "kokkos/platform.hpp"
#include "kokkos/workspace.hpp"
#include "kokkos_runtime.hpp"
#include "target.hpp"

namespace MXKernels::test {
namespace {

using DeviceSpace = Kokkos::DefaultExecutionSpace::memory_space;
using DeviceBytes = Kokkos::View<std::uint8_t*, DeviceSpace>;

template <class Space>
Kokkos::View<std::uint8_t*, Space, Kokkos::MemoryUnmanaged> bytes_at(const void* data, Index size) {
  return Kokkos::View<std::uint8_t*, Space, Kokkos::MemoryUnmanaged>(
      static_cast<std::uint8_t*>(const_cast<void*>(data)), size);
}

template <class Space>
bool is_all_ff(const void* data, Index size) {
  std::vector<std::uint8_t> copy(size);
  Kokkos::deep_copy(bytes_at<Kokkos::HostSpace>(copy.data(), size), bytes_at<Space>(data, size));
  return std::all_of(copy.begin(), copy.end(), [](std::uint8_t byte) { return byte == 0xFF; });
}

template <class Space>
void fill_with_ff(const void* data, Index size) {
  const std::vector<std::uint8_t> ff(size, 0xFF);
  Kokkos::deep_copy(bytes_at<Space>(data, size), bytes_at<Kokkos::HostSpace>(ff.data(), size));
}

constexpr Index guard_bytes = 4096;

// An operand's copy on the device, as well aligned as on the host, with NaN on both sides.
class DeviceCopy {
 public:
  DeviceCopy(const Footprint& host, bool is_output)
      : host_(host),
        is_output_(is_output),
        memory_(Kokkos::view_alloc(Kokkos::WithoutInitializing, "operand"),
                host.span() + 2 * guard_bytes + 16) {
    fill_with_ff<DeviceSpace>(data() - guard_bytes, guard_bytes);
    fill_with_ff<DeviceSpace>(data() + host_.span(), guard_bytes);
    for_each_part([](const auto& on_host, const auto& here) { Kokkos::deep_copy(here, on_host); });
  }

  std::uint8_t* data() const {
    return memory_.data() + guard_bytes + reinterpret_cast<std::uintptr_t>(host_.data) % 16;
  }

  void copy_back() const {
    if (!is_output_) return;
    for_each_part([](const auto& on_host, const auto& here) { Kokkos::deep_copy(on_host, here); });
    EXPECT_TRUE(is_all_ff<DeviceSpace>(data() - guard_bytes, guard_bytes)) << "before an output";
    EXPECT_TRUE(is_all_ff<DeviceSpace>(data() + host_.span(), guard_bytes)) << "after an output";
  }

 private:
  template <class Copy>
  void for_each_part(const Copy& copy) const {
    const auto part = [&](Index offset, Index size) {
      copy(bytes_at<Kokkos::HostSpace>(static_cast<const char*>(host_.data) + offset, size),
           bytes_at<DeviceSpace>(data() + offset, size));
    };
    if (is_sparse(host_)) {
      for_each_run(host_, [&](Index run) { part(run, host_.run_bytes); });
    } else {
      part(0, host_.span());
    }
  }

  Footprint host_;
  bool is_output_;
  DeviceBytes memory_;
};

template <class Exec>
class KokkosTarget : public Target {
 public:
  Packing native() const override { return platform_.tuned->native; }
  bool is_tuned() const override { return !platform_.tuned->gemm.empty(); }
  void set_slab_budget(std::size_t bytes) override { platform_.slab_budget = bytes; }

  // The copies on a device are aligned as the originals are, so the originals give the same list.
  std::vector<KernelInfo> kernels(const AnyProblem& problem) override {
    return std::visit([&](const auto& held) { return list(held); }, problem);
  }

  void run(const AnyProblem& problem, const KernelInfo& kernel) override {
    std::vector<DeviceCopy> copies;
    const auto to_device = [&](const Footprint& bytes, bool is_output) {
      return copies.emplace_back(bytes, is_output).data();
    };
    std::visit([&](const auto& held) { launch(held, kernel); },
               runs_on_host<Exec> ? problem : relocate(problem, to_device));
    Kokkos::fence();
    for (const DeviceCopy& copy : copies) copy.copy_back();
  }

 private:
  std::vector<KernelInfo> list(const GemmProblem& problem) const {
    validate("test", problem);
    Platform platform = platform_;
    platform.context.scratch.bytes = default_workspace_bytes;
    std::vector<KernelInfo> kernels = list_plans("test", problem, platform, {});
    if (const auto blas = plan_blas(problem, platform)) {
      kernels.push_back({"blas", blas->estimate.workspace_bytes});
    }
    return kernels;
  }

  void launch(const GemmProblem& problem, const KernelInfo& kernel) const {
    using Space = typename Exec::memory_space;
    const auto asked = static_cast<Index>(kernel.workspace_bytes);
    const Workspace workspace(Exec{}, asked + guard_bytes);
    std::byte* scratch = WorkspaceState::scratch_for("test", workspace, instance_).data;
    fill_with_ff<Space>(scratch, asked + guard_bytes);
    Platform platform = platform_;
    platform.context.scratch = {.data = scratch, .bytes = kernel.workspace_bytes};
    detail::launch(kernel.name == blas_name ? choose_blas("test", problem, platform)
                                            : choose_plan("test", problem, platform, kernel.name),
                   problem, platform);
    Kokkos::fence();
    EXPECT_TRUE(is_all_ff<Space>(scratch + asked, guard_bytes)) << "after the workspace";
  }

  template <class Problem>
  std::vector<KernelInfo> list(const Problem& problem) const {
    const auto [chosen, cost] = plan_pass(problem, platform_);
    if (!cost) return {{"portable"}};
    return {{chosen->name}, {"portable"}};
  }

  template <class Problem>
  void launch(const Problem& problem, const KernelInfo& kernel) const {
    Platform platform = platform_;
    if (kernel.name == "portable") platform.tuned = &no_tuned_kernels;
    run_pass(problem, platform);
  }

  Instance instance_ = instance_of(Exec{});
  Platform platform_ = platform_of(instance_);
};

template <class Exec>
std::unique_ptr<Target> make_target() {
  if (!start_kokkos()) return nullptr;
  return std::make_unique<KokkosTarget<Exec>>();
}

template <class... Spaces>
std::vector<TargetFactory> targets_of(const std::variant<Spaces...>* /*tag*/) {
  return {{Spaces::name(), make_target<Spaces>}...};
}

}  // namespace

std::vector<TargetFactory> targets() {
  return targets_of(static_cast<decltype(Instance::space)*>(nullptr));
}

}  // namespace MXKernels::test
