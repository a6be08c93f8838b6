// The numerical contract, spelled out in double arithmetic. It shares nothing with
// format/codec.hpp, so that each checks the other.
#pragma once

#include <array>

#include "MXKernels/format/block.hpp"
#include "MXKernels/format/dense.hpp"
#include "MXKernels/format/options.hpp"

namespace MXKernels::detail::reference {

using Values = std::array<double, block_size>;

// Zeros fill a short last block.
Values read_values(const DenseInput& matrix, Index row, Index block);

Block encode(const Values& values, ScaleRule rule);
Values decode(const Block& block);

}  // namespace MXKernels::detail::reference
