// A layer of experts, composed in the workspace for a slab of tokens at a time:
//
//     x --dispatch--> rows by expert --up--> hidden --down--> products --combine--> y
#pragma once

#include "platform.hpp"

namespace MXKernels::detail {

// The problem is valid. Before anything is written, this throws std::invalid_argument if the
// platform's scratch cannot hold one token.
void launch_expert_layer(const char* call, const ExpertLayerProblem& problem,
                         const Platform& platform);

}  // namespace MXKernels::detail
