// The epilogue of one entry, and a store that serves any C.
#pragma once

#include <type_traits>

#include "MXKernels/format/dense.hpp"
#include "MXKernels/records/problem.hpp"
#include "activation.hpp"
#include "activation_f64.hpp"
#include "linear_part.hpp"

namespace MXKernels::detail {

// `col` counts the columns of the product, and the bias's entries.
template <class Real>
MXKERNELS_INLINE Real linear_part(const Epilogue& epilogue, const DenseOutput& c, Index row,
                                  Index col, Real product) {
  // Adding -0 changes nothing, not even a zero's sign.
  const Real bias = epilogue.has_bias() ? load_value<Real>(epilogue.bias, 0, col) : -Real{};
  return linear_part(epilogue.alpha, product, bias, epilogue.beta,
                     [&]() MXKERNELS_INLINE_LAMBDA { return load_value<Real>(c, row, col); });
}

template <class Real>
MXKERNELS_INLINE void store_result_as(const Epilogue& epilogue, const DenseOutput& c, Index row,
                                      Index col, Real product) {
  Real value = linear_part(epilogue, c, row, col, product);
  if (epilogue.activation == Activation::relu) {
    value = relu(value);
  } else if (epilogue.activation != Activation::none) {
    value = Activations<>::apply(epilogue.activation, static_cast<float>(value));
  }
  store_value(c, row, col, value);
}

// A double C is updated in double, so that beta * C and the bias lose nothing. A product in double
// is activated in double too.
template <class Real>
MXKERNELS_INLINE void store_result(const Epilogue& epilogue, const DenseOutput& c, Index row,
                                   Index col, Real product) {
  if constexpr (std::is_same_v<Real, double>) {
    store_value(c, row, col, activate_f64(epilogue, linear_part(epilogue, c, row, col, product)));
  } else if (c.type == ScalarType::f64) {
    store_result_as<double>(epilogue, c, row, col, product);
  } else {
    store_result_as(epilogue, c, row, col, product);
  }
}

// `gate` and `up` are columns 2 * col and 2 * col + 1 of the product.
template <class Real>
MXKERNELS_INLINE void store_gated_result(const Epilogue& epilogue, const DenseOutput& c, Index row,
                                         Index col, Real gate, Real up) {
  const Real g = linear_part(epilogue, c, row, 2 * col, gate);
  const Real u = linear_part(epilogue, c, row, 2 * col + 1, up);
  if constexpr (std::is_same_v<Real, double>) {
    store_value(c, row, col, activate_f64(epilogue, g, u));
  } else {
    store_value(c, row, col,
                Activations<>::apply(epilogue.activation, g, u, swiglu_limit(epilogue)));
  }
}

}  // namespace MXKernels::detail
