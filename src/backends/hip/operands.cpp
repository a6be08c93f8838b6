#include "operands.hpp"

#include <cstdint>

#include "format/codec.hpp"

namespace MXKernels::detail::hip {
namespace {

// A lane's offset and its wave's may each cross a whole tile.
bool is_near(Index pitch) { return 2 * largest_tile_edge * pitch < offset_limit; }

bool is_word_aligned(const void* data, Index pitch) {
  return reinterpret_cast<std::uintptr_t>(data) % 4 == 0 && pitch % 4 == 0;
}

bool is_strided(const Plane<const std::uint8_t>& plane) {
  return (plane.packing == Packing::row_major || plane.packing == Packing::aiter) &&
         is_near(plane.pitch);
}

ElementStrides element_strides(const Plane<const std::uint8_t>& plane) {
  const auto pitch = static_cast<std::uint32_t>(plane.pitch);
  if (plane.packing == Packing::aiter) return {.pitch = pitch, .row = 16, .block = 256};
  return {.pitch = pitch, .row = pitch, .block = block_bytes};
}

ScaleStrides scale_strides(const Plane<const std::uint8_t>& plane) {
  const auto pitch = static_cast<std::uint32_t>(plane.pitch);
  if (plane.packing == Packing::aiter) {
    return {.pitch = pitch, .row16 = 1, .row = 4, .block8 = 256, .block4 = 2, .block = 64};
  }
  return {.pitch = pitch, .row16 = 16 * pitch, .row = pitch, .block8 = 8, .block4 = 4, .block = 1};
}

StorePath store_path(const DenseOutput& c, const Epilogue& epilogue) {
  const Index size = size_of(c.type);
  if (epilogue.beta != 0 || !is_near(c.row_stride * size) || !is_near(c.col_stride * size)) {
    return StorePath::general;
  }
  // A lane's 16 bytes lie wholly inside C or wholly outside.
  const bool is_wide =
      c.col_stride == 1 && c.cols * size % 16 == 0 && is_word_aligned(c.data, c.row_stride * size);
  if (c.type == ScalarType::f32) return is_wide ? StorePath::f32_rows : StorePath::f32_strided;
  return c.type == ScalarType::bf16 && is_wide ? StorePath::bf16_rows : StorePath::general;
}

}  // namespace

std::optional<PackedMatrix> as_packed_matrix(const PackedInput& matrix) {
  const auto& [elements, scales, rows, cols] = matrix;
  if (!is_strided(elements) || !is_strided(scales) || !fits_kernels(rows) ||
      !is_word_aligned(elements.data, elements.pitch)) {
    return {};
  }
  return PackedMatrix{.elements = elements.data,
                      .scales = scales.data,
                      .element_strides = element_strides(elements),
                      .scale_strides = scale_strides(scales),
                      .rows = static_cast<int>(rows)};
}

bool has_scale_words(const PackedInput& matrix) {
  return matrix.scales.packing == Packing::aiter &&
         is_word_aligned(matrix.scales.data, matrix.scales.pitch);
}

std::optional<DenseRows> as_dense_rows(const DenseInput& matrix, ScaleRule rule) {
  const Index pitch = matrix.row_stride * size_of(matrix.type);
  if (matrix.type == ScalarType::f64 || matrix.col_stride != 1 || matrix.cols % 8 != 0 ||
      !is_near(pitch) || !is_near(matrix.cols) || !fits_kernels(matrix.rows) ||
      !is_word_aligned(matrix.data, pitch)) {
    return {};
  }
  return DenseRows{.data = static_cast<const std::uint8_t*>(matrix.data),
                   .pitch = static_cast<std::uint32_t>(pitch),
                   .rows = static_cast<int>(matrix.rows),
                   .cols = static_cast<int>(matrix.cols),
                   .scale_bump = scale_bump(rule, 0x80U)};
}

Output as_output(const DenseOutput& c, const Epilogue& epilogue) {
  return {.data = static_cast<std::uint8_t*>(c.data),
          .row_stride = c.row_stride,
          .col_stride = c.col_stride,
          .rows = static_cast<int>(c.rows),
          .cols = static_cast<int>(c.cols),
          .epilogue = epilogue,
          .type = static_cast<std::uint32_t>(c.type),
          .path = store_path(c, epilogue)};
}

}  // namespace MXKernels::detail::hip
