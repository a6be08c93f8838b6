// The epilogue's arithmetic, and a store that serves any C.
#pragma once

#include "format/dense.hpp"
#include "problem.hpp"

namespace MXKernels::detail {

template <class Real>
MXKERNELS_INLINE void store_result_as(const Epilogue& epilogue, const DenseOutput& c, Index row,
                                      Index col, Real product) {
  Real value = epilogue.alpha * product;
  if (epilogue.beta != 0) value += epilogue.beta * load_value<Real>(c, row, col);
  store_value(c, row, col, value);
}

// A double C is updated in double, so that beta * C loses nothing.
template <class Real>
MXKERNELS_INLINE void store_result(const Epilogue& epilogue, const DenseOutput& c, Index row,
                                   Index col, Real product) {
  if (c.type == ScalarType::f64) {
    store_result_as<double>(epilogue, c, row, col, product);
  } else {
    store_result_as(epilogue, c, row, col, product);
  }
}

}  // namespace MXKernels::detail
