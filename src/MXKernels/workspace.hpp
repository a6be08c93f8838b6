#pragma once

#include <cstddef>
#include <memory>

#include "MXKernels/detail/view_records.hpp"
#include "MXKernels/records/kernel_info.hpp"

namespace MXKernels {

namespace detail {
struct WorkspaceState;
}

/// Scratch memory of fixed size for the calls on one execution space instance. Copies share it.
/// Like a View, it must outlive the calls that use it, and end before Kokkos::finalize.
class Workspace {
 public:
  /// No scratch, for any instance.
  Workspace() = default;

  template <class Exec>
  explicit Workspace(const Exec& exec) : Workspace(exec, detail::default_workspace_bytes) {}

  template <class Exec>
  Workspace(const Exec& exec, std::size_t bytes) : Workspace(detail::instance_of(exec), bytes) {}

  std::size_t bytes() const;

 private:
  friend detail::WorkspaceState;

  Workspace(const detail::Instance& instance, std::size_t bytes);

  std::shared_ptr<const detail::WorkspaceState> state_;
};

}  // namespace MXKernels
