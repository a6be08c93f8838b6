// Carries out a plan a piece at a time, so that the memory used does not grow with the tensors.
#pragma once

#include <functional>
#include <vector>

#include "commands.hpp"
#include "encoder.hpp"
#include "plan.hpp"

namespace MXKernels::detail::mxk {

// Returns each step's loss, which does not depend on the number of threads. Between its pieces the
// calling thread passes the bytes read so far to `on_progress`, which may throw to end the work.
std::vector<Loss> write_tensors(const files::Catalog& input, const Plan& plan,
                                const QuantizeOptions& options, const files::OutputFile& output,
                                const std::function<void(Index)>& on_progress);

}  // namespace MXKernels::detail::mxk
