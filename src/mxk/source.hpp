// How weights are stored: plain, as FP8 with scales, or as MX blocks.
#pragma once

#include "io/pairs.hpp"

namespace MXKernels::detail::mxk {

// FP8's scales, one for each rectangle of the stored matrix.
struct ScaleGrid {
  const files::Tensor* tensor = nullptr;
  Index block_rows = 1;
  Index block_cols = 1;
  bool has_groups = false;  // or else all groups share them
};

struct Source {
  const files::Tensor* tensor = nullptr;  // the values, or the elements
  const files::Pair* pair = nullptr;      // if it is an MX matrix
  ScaleGrid grid = {};                    // if it is FP8
  Index groups = 1;
  Index rows = 0;  // of one group, as stored
  Index cols = 0;
  int hadamard = 0;  // a rotation to undo along the stored rows

  bool is_quantised() const { return pair != nullptr || grid.tensor != nullptr; }
};

// Any real tensor of rank 2 or more.
Source plain_source(const files::Tensor& tensor);
// Throws unless the pair is an MX matrix, or FP8 whose scales are laid out in a way that is known.
Source quantised_source(const files::Catalog& input, const files::Pair& pair);

}  // namespace MXKernels::detail::mxk
