#include <cstring>

#include "MXKernels/detail/calls.hpp"
#include "MXKernels/detail/region.hpp"
#include "MXKernels/format/packed_blocks.hpp"
#include "backends/host_threads.hpp"
#include "core/errors.hpp"
#include "core/footprint.hpp"
#include "core/validate.hpp"
#include "platform.hpp"

namespace MXKernels::detail {
namespace {

constexpr const char* deep_copy_name = "MXKernels::deep_copy";

using InputPlane = Plane<const std::uint8_t>;
using OutputPlane = Plane<std::uint8_t>;

template <class ToSpace, class FromSpace, class Exec>
void copy_rows(const Exec& exec, const OutputPlane& to, const InputPlane& from, Extents extents) {
  if (extents.rows == 0 || extents.bytes_per_row == 0) return;
  // Between memory spaces, Kokkos copies only what is contiguous.
  if (to.pitch == extents.bytes_per_row && from.pitch == extents.bytes_per_row) {
    extents = {.rows = 1, .bytes_per_row = extents.rows * extents.bytes_per_row};
  }
  // Kokkos's own copy on a host has the fault that run_tasks mends.
  if constexpr (runs_on_host<Exec> && can_access<Exec, ToSpace> && can_access<Exec, FromSpace>) {
    constexpr Index task_bytes = 1 << 16;
    const Index pieces = ceil_div(extents.bytes_per_row, task_bytes);
    const Instance instance{exec};
    for_each_task(platform_of(instance).context, extents.rows * pieces, [&](Index task) {
      const Index row = task / pieces;
      const Index first = task % pieces * task_bytes;
      std::memcpy(to.data + row * to.pitch + first, from.data + row * from.pitch + first,
                  smaller(task_bytes, extents.bytes_per_row - first));
    });
  } else {
    using To = Kokkos::View<std::uint8_t*, ToSpace, Kokkos::MemoryUnmanaged>;
    using From = Kokkos::View<const std::uint8_t*, FromSpace, Kokkos::MemoryUnmanaged>;
    const auto bytes = static_cast<std::size_t>(extents.bytes_per_row);
    for (Index row = 0; row < extents.rows; ++row) {
      Kokkos::deep_copy(exec, To(to.data + row * to.pitch, bytes),
                        From(from.data + row * from.pitch, bytes));
    }
  }
}

template <class ToSpace, class FromSpace>
void copy_planes(const Instance& instance, const RepackProblem& problem) {
  const PackedInput& from = problem.from;
  const auto copy = [&](const auto& exec) {
    copy_rows<ToSpace, FromSpace>(
        exec, problem.to.elements, from.elements,
        element_extents(from.elements.packing, from.rows, from.cols, from.format));
    copy_rows<ToSpace, FromSpace>(exec, problem.to.scales, from.scales,
                                  scale_extents(from.scales.packing, from.rows, from.cols));
  };
  std::visit(copy, instance.space);
}

template <class Byte>
bool is_contiguous(const Packed<Byte>& matrix) {
  return element_footprint(matrix).outer.count == 1 && scale_footprint(matrix).outer.count == 1;
}

bool same_plane(const OutputPlane& to, const InputPlane& from) {
  return to.data == from.data && to.pitch == from.pitch && to.packing == from.packing;
}

}  // namespace

void run_deep_copy(const Instance& instance, const RepackProblem& problem, CopyAccess access) {
  const auto& [from, to] = problem;
  if (to.rows == from.rows && to.cols == from.cols && same_plane(to.elements, from.elements) &&
      same_plane(to.scales, from.scales)) {
    return;
  }
  const bool same_layout =
      to.elements.packing == from.elements.packing && to.scales.packing == from.scales.packing;
  const Region region(deep_copy_name);
  validate(deep_copy_name, problem);
  // One kernel does what would take a copy for each row.
  if (access.instance_reaches_both && !(same_layout && is_contiguous(from) && is_contiguous(to))) {
    run_repack(instance, problem);
    return;
  }
  if (!same_layout) {
    reject(deep_copy_name,
           "from and to have different layouts (each backend has its own native one), and ",
           "exec cannot access both; use create_mirror_and_copy, then repack");
  }
  using Default = Kokkos::DefaultExecutionSpace::memory_space;
  using Host = Kokkos::HostSpace;
  constexpr void (*copies[2][2])(const Instance&, const RepackProblem&) = {
      {copy_planes<Host, Host>, copy_planes<Host, Default>},
      {copy_planes<Default, Host>, copy_planes<Default, Default>}};
  copies[access.default_space_reaches_to ? 1 : 0][access.default_space_reaches_from ? 1 : 0](
      instance, problem);
}

}  // namespace MXKernels::detail
