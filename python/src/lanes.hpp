// Python has no execution space instances or workspaces, so they are kept here.
#pragma once

#include <functional>

#include "MXKernels/workspace.hpp"
#include "place.hpp"

namespace MXKernels::detail::python {

struct Lane {
  Instance instance;
  Workspace workspace;
};

using LaneTask = std::function<void(const Lane&)>;

// Runs the task on a lane that no other thread is using. On the host, the work is then done.
void run_on_lane(const Place& place, const LaneTask& task);

}  // namespace MXKernels::detail::python
