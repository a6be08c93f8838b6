// The dtypes that the library computes with.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "MXKernels/io/tensor.hpp"

namespace MXKernels::detail::files {

inline constexpr ScalarType real_types[] = {ScalarType::bf16, ScalarType::f16, ScalarType::f32,
                                            ScalarType::f64};

constexpr bool is_real(std::string_view dtype) {
  return std::ranges::any_of(real_types, [=](ScalarType type) { return dtype == dtype_of(type); });
}

constexpr ScalarType scalar_type_of(std::string_view dtype) {
  for (const ScalarType type : real_types) {
    if (dtype == dtype_of(type)) return type;
  }
  throw std::logic_error("MXKernels: scalar_type_of takes only a real dtype");
}

}  // namespace MXKernels::detail::files
