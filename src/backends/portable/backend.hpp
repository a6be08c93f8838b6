#pragma once

#include "backends/backend.hpp"

namespace MXKernels::detail::portable {

const Backend& backend();

void interleave(const InterleaveProblem& problem, const Context& context);

void fill_with_zeros(const Context& context, void* data, Index bytes);

}  // namespace MXKernels::detail::portable
