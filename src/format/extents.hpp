#pragma once

#include "arithmetic.hpp"

namespace MXKernels::detail {

// The size of the View of elements, or of scales, that a layout needs.
struct Extents {
  Index rows;
  Index bytes_per_row;
};

}  // namespace MXKernels::detail
