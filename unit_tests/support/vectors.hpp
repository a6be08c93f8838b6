// For comparing with what other libraries gave: inputs that are the same on every machine, and
// digests of outputs. Changing an input means running the other library on it again.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "core/footprint.hpp"
#include "model.hpp"

namespace MXKernels::test {

// All the values below are bfloat16's. They come from the words of std::mt19937, which the standard
// fixes, and not from its distributions, which it does not.

// FP4's values and the ties between them, at five scales, then one step to either side, then zeros.
Table ties_and_zeros();

// A block for each largest magnitude from 0 to just under 1.75 * 2^127.
Table every_bfloat16_maximum();

// Nearly normal: each value is a sum of four uniform ones.
Table bell_table(Index rows, Index cols, std::uint32_t seed);

// The same, with each block times a power of two from 2^-12 to 2^12, and a tenth of them 0.
Table spread_table(Index rows, Index cols, std::uint32_t seed);

// The 64-bit FNV-1a hash of the spans' bytes, one span after another.
std::uint64_t digest(std::initializer_list<Footprint> spans);

}  // namespace MXKernels::test
