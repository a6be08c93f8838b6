// Quantises and dequantises a run of whole blocks of one row, in any format.
#pragma once

#include "simd/kernels.hpp"

namespace MXKernels::detail::x86 {

// The values and the scales are contiguous. `count` is at most max_run_blocks.
void encode_blocks(ScalarType type, const void* values, int count, ScaleRule rule,
                   const RowCodes<std::uint8_t>& codes, std::uint8_t* scales);
void decode_blocks(const RowCodes<const std::uint8_t>& codes, const std::uint8_t* scales, int count,
                   ScalarType type, void* values);

// The type to decode to, for accumulators of that type.
template <class Real>
inline constexpr ScalarType real_type =
    std::is_same_v<Real, double> ? ScalarType::f64 : ScalarType::f32;

}  // namespace MXKernels::detail::x86
