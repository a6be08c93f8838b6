#include "operands.hpp"

#include <cstdint>
#include <limits>

namespace MXKernels::detail::hip {
namespace {

// A lane's offset and its wave's may each cross a whole tile.
bool is_near(Index pitch) { return 2 * max_tile_edge * pitch < offset_limit; }

bool is_word_aligned(const void* data, Index pitch) {
  return reinterpret_cast<std::uintptr_t>(data) % 4 == 0 && pitch % 4 == 0;
}

bool is_strided(const Plane<const std::uint8_t>& plane) {
  return (plane.packing == Packing::row_major || plane.packing == Packing::aiter) &&
         is_near(plane.pitch);
}

bool is_fast_bias(const DenseInput& bias) {
  switch (bias.type) {
    case ScalarType::bf16:
    case ScalarType::f16:
    case ScalarType::f32:
      return is_near(bias.col_stride * size_of(bias.type));
    case ScalarType::f64:
      break;
  }
  return false;
}

// The steps of the fast store that is right for C, or 0 if none is.
std::uint32_t fast_store(const DenseOutput& c, const Epilogue& epilogue) {
  const Index size = size_of(c.type);
  if ((epilogue.has_bias() && !is_fast_bias(epilogue.bias)) || !is_near(c.row_stride * size) ||
      !is_near(c.col_stride * size)) {
    return 0;
  }
  // What a lane stores at once lies wholly inside C or wholly outside.
  const Index lane_bytes = epilogue.is_gated() ? 4 : 16;
  const bool is_wide = c.col_stride == 1 && c.cols * size % lane_bytes == 0 &&
                       is_word_aligned(c.data, c.row_stride * size);
  switch (c.type) {
    case ScalarType::bf16:
      return is_wide ? StoreSteps::bf16_rows : 0;
    case ScalarType::f16:
      return is_wide ? StoreSteps::f16_rows : 0;
    case ScalarType::f32:
      return StoreSteps::f32 | (is_wide ? 0 : StoreSteps::strided);
    case ScalarType::f64:
      break;
  }
  return 0;
}

StoreSteps with_epilogue(StoreSteps steps, const Epilogue& epilogue) {
  const Activation activation = epilogue.activation;
  if (epilogue.beta != 0) steps.bits |= StoreSteps::beta;
  if (epilogue.has_bias() && epilogue.bias.type == ScalarType::f16) {
    steps.bits |= StoreSteps::f16_bias;
  }
  if (steps.has(StoreSteps::only_in_a_loop) ||
      (activation != Activation::none && activation != Activation::relu)) {
    steps.bits |= StoreSteps::in_a_loop;
  }
  // The loop always adds a bias, so one has to be loaded, as zeros if there is none.
  if (epilogue.has_bias() || activation == Activation::relu || steps.has(StoreSteps::in_a_loop)) {
    steps.bits |= StoreSteps::bias_and_floor;
  }
  return steps;
}

}  // namespace

std::optional<PackedMatrix> as_packed_matrix(const PackedInput& matrix) {
  const auto& [elements, scales, rows, cols, format] = matrix;
  if (!is_strided(elements) || !is_strided(scales) || !fits_kernels(rows) ||
      !is_word_aligned(elements.data, elements.pitch)) {
    return {};
  }
  return PackedMatrix{
      .elements = elements.data,
      .scales = scales.data,
      .element_strides = element_strides(elements.packing == Packing::aiter,
                                         static_cast<std::uint32_t>(elements.pitch)),
      .scale_strides = scale_strides(scales.packing == Packing::aiter,
                                     static_cast<std::uint32_t>(scales.pitch))};
}

bool has_scale_words(const PackedInput& matrix) {
  return matrix.scales.packing == Packing::aiter &&
         is_word_aligned(matrix.scales.data, matrix.scales.pitch);
}

std::optional<DenseRows> as_dense_rows(const DenseInput& matrix) {
  const Index pitch = matrix.row_stride * size_of(matrix.type);
  if (matrix.type == ScalarType::f64 || matrix.col_stride != 1 || matrix.cols % 8 != 0 ||
      !is_near(pitch) || !is_near(matrix.cols) || !fits_kernels(matrix.rows) ||
      !is_word_aligned(matrix.data, pitch)) {
    return {};
  }
  return DenseRows{.data = static_cast<const std::uint8_t*>(matrix.data),
                   .pitch = static_cast<std::uint32_t>(pitch),
                   .cols = static_cast<int>(matrix.cols)};
}

Output as_output(const DenseOutput& c, const Epilogue& epilogue) {
  Output output{.fast = {}, .bias = {}, .c = c, .epilogue = epilogue};
  const std::uint32_t store = fast_store(c, epilogue);
  if (store == 0) return output;

  const Index size = size_of(c.type);
  const bool is_relu = epilogue.activation == Activation::relu;
  output.fast = {
      .data = static_cast<std::uint8_t*>(c.data),
      .row_bytes = static_cast<std::uint32_t>(c.row_stride * size),
      .col_bytes = static_cast<std::uint32_t>(c.col_stride * size / (epilogue.is_gated() ? 2 : 1)),
      .alpha = epilogue.alpha,
      .floor = is_relu ? 0 : -std::numeric_limits<float>::infinity(),
      .steps = with_epilogue({store}, epilogue)};
  if (epilogue.has_bias()) {
    const Index entry_bytes = size_of(epilogue.bias.type);
    output.bias = {.data = static_cast<const std::uint8_t*>(epilogue.bias.data),
                   .step = static_cast<std::uint32_t>(epilogue.bias.col_stride * entry_bytes),
                   .lower = entry_bytes == 4 ? 0 : offset_limit,
                   .upper = entry_bytes == 4 ? 2U : 0U};
  }
  return output;
}

}  // namespace MXKernels::detail::hip
