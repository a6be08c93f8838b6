// What quantising must give, from the reference codec.
#pragma once

#include <string>
#include <vector>

#include "MXKernels/format/formats.hpp"
#include "MXKernels/format/options.hpp"

namespace MXKernels::test {

// The planes are those of a row-major Matrix.
struct ReferenceBlocks {
  std::string elements;
  std::string scales;
  std::vector<float> values;  // decoded, without the padding of a short block
  double signal = 0;          // sums of squares, over the blocks that are finite
  double error = 0;
};

ReferenceBlocks reference_blocks(const std::vector<float>& values, detail::Index cols,
                                 detail::Format format, ScaleRule rule);

}  // namespace MXKernels::test
