// The cost model, by which kernels are chosen. docs/amd_costs.md gives its method and its error.
#pragma once

#include "backends/backend.hpp"
#include "demand.hpp"
#include "general_shapes.hpp"
#include "tile_shapes.hpp"

namespace MXKernels::detail::hip {

struct GemmWork {
  Index tiles = 0;         // of C
  Index m = 0;             // rows of A and of C, in all groups
  Index n = 0;             // columns of the product
  Index groups = 1;        // that have work
  Index blocks = 0;        // in all of K
  Index slice_blocks = 0;  // in the split-K slice of one workgroup
  Index output_bytes = 0;  // of one element
  int hadamard = 0;
  Format a_format = Format::mxfp4;
  Format b_format = Format::mxfp4;
  bool is_b_transposed = false;
};

// Of one launch.
struct Cost {
  Demand demand;
  double microseconds = 0;  // modelled
};

Cost tile_cost(const TileVariant& variant, const GemmWork& work, const Device& device);
Cost large_cost(const TileVariant& variant, const GemmWork& work, const Device& device);
Cost general_cost(const GeneralVariant& variant, const GemmWork& work, const Device& device);

// A launch that only moves bytes.
Cost pass_cost(Index bytes_read, Index bytes_written, const Device& device);

}  // namespace MXKernels::detail::hip
