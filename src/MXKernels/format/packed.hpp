// A quantised matrix, with its format and its layouts as values.
#pragma once

#include <cstdint>

#include "MXKernels/format/arithmetic.hpp"
#include "MXKernels/format/formats.hpp"

namespace MXKernels::detail {

// The formula that a View's bytes follow. A public `native` stands for any one of these.
enum class Packing : std::uint8_t { row_major, aiter, x86, hopper };

// aiter's formula moves pieces of 16 bytes, which would cut a block of 6-bit codes.
constexpr bool can_hold_elements(Packing packing, Format format) {
  if (packing == Packing::aiter) return bytes_per_block(format) % 16 == 0;
  return packing == Packing::row_major || format == Format::mxfp4;
}

constexpr bool can_hold_scales(Packing packing, Format format) {
  return packing == Packing::aiter || can_hold_elements(packing, format);
}

// Elements or scales. `data` and `pitch`, the bytes from one row of the View to the next, may have
// any alignment. Padding holds anything, in native layouts too.
template <class Byte>
struct Plane {
  Byte* data = nullptr;
  Index pitch = 0;
  Packing packing = Packing::row_major;
};

template <class Byte>
struct Packed {
  Plane<Byte> elements;
  Plane<Byte> scales;
  Index rows = 0;
  Index cols = 0;
  Format format = Format::mxfp4;
};

using PackedInput = Packed<const std::uint8_t>;
using PackedOutput = Packed<std::uint8_t>;

MXKERNELS_INLINE constexpr PackedInput as_input(const PackedOutput& matrix) {
  const auto& [elements, scales, rows, cols, format] = matrix;
  return {.elements = {.data = elements.data, .pitch = elements.pitch, .packing = elements.packing},
          .scales = {.data = scales.data, .pitch = scales.pitch, .packing = scales.packing},
          .rows = rows,
          .cols = cols,
          .format = format};
}

}  // namespace MXKernels::detail
