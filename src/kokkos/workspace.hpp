#pragma once

#include <memory>

#include "MXKernels/workspace.hpp"
#include "backends/backend.hpp"

namespace MXKernels::detail {

struct WorkspaceState {
  Instance owner;
  std::shared_ptr<void> allocation;  // a View in the owner's memory space
  Scratch scratch;

  // Empty if there is no workspace. Throws if it belongs to another instance.
  static Scratch scratch_for(const char* call, const Workspace& workspace,
                             const Instance& instance);
};

}  // namespace MXKernels::detail
