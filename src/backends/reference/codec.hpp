// The numerical contract, spelled out in double arithmetic. It shares nothing with
// format/codec.hpp, so that each checks the other.
#pragma once

#include <array>

#include "MXKernels/format/block.hpp"
#include "MXKernels/format/dense.hpp"
#include "MXKernels/format/options.hpp"

namespace MXKernels::detail::reference {

using Values = std::array<double, block_size>;

// Zeros fill a short last block. With `hadamard`, they are the block's part of the rotated run.
Values read_values(const DenseInput& matrix, Index row, Index block, int hadamard = 0);

UnpackedBlock encode(const Values& values, ScaleRule rule, Format format = Format::mxfp4);
Values decode(const UnpackedBlock& block, Format format = Format::mxfp4);

}  // namespace MXKernels::detail::reference
