#include "operands.hpp"

#include <cstdint>
#include <limits>
#include <utility>

#include "MXKernels/format/codec.hpp"
#include "backends/activation.hpp"
#include "general_shapes.hpp"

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
  if (!is_near(c.row_stride * size) || !is_near(c.col_stride * size)) return 0;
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
  if (steps.has(StoreSteps::only_in_a_loop) || !steps.has(StoreSteps::any_fast_store) ||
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
  if (matrix.type == ScalarType::f64 || !has_whole_pieces(matrix) || !is_near(pitch) ||
      !is_near(matrix.cols) || !fits_kernels(matrix.rows)) {
    return {};
  }
  return DenseRows{.data = static_cast<const std::uint8_t*>(matrix.data),
                   .pitch = static_cast<std::uint32_t>(pitch),
                   .cols = static_cast<int>(matrix.cols)};
}

bool has_near_strides(const DenseInput& matrix) {
  const Index chunk = matrix.offset(max_tile_edge, Index{general_chunk_blocks} * block_size);
  return chunk * size_of(matrix.type) < offset_limit && fits_kernels(matrix.rows) &&
         fits_kernels(matrix.cols);
}

bool has_whole_pieces(const DenseInput& matrix) {
  return matrix.col_stride == 1 && matrix.cols % 8 == 0 &&
         is_word_aligned(matrix.data, matrix.row_stride * size_of(matrix.type));
}

CodeFormat as_code_format(Format format) {
  constexpr int f16_exponent_bits = 5;
  constexpr int f16_emin = -14;
  constexpr std::uint32_t both_halves = 0x10001;
  const ElementFormat element = element_format(format);
  const int shift = f16_exponent_bits - (element.bits - 1 - element.mantissa_bits);
  const std::uint32_t magnitudes = (1U << (element.bits - 1)) - 1;
  const int exponent = element.is_integer ? -element.mantissa_bits : element.emin - f16_emin;
  return {.format = format,
          .bits = static_cast<std::uint32_t>(element.bits),
          .shift = static_cast<std::uint32_t>(shift),
          .fields = (0x8000 | magnitudes << (16 - element.bits - shift)) * both_halves,
          .factor = (exponent + Ieee<float>::bias) * Ieee<float>::unit};
}

Output as_output(const DenseOutput& c, const Epilogue& epilogue) {
  Output output{.fast = {}, .bias = {}, .c = c, .epilogue = epilogue};
  // A kernel would take a vector load, and a trip to memory, to read the flag.
  output.epilogue.swiglu_limit = swiglu_limit(epilogue);
  output.fast.floor =
      epilogue.activation == Activation::relu ? 0 : -std::numeric_limits<float>::infinity();
  if (c.type == ScalarType::f64 || (epilogue.has_bias() && !is_fast_bias(epilogue.bias))) {
    output.fast.steps = with_epilogue({0}, {});
    return output;
  }

  // Whichever way C is stored, alpha and the bias are then applied in registers.
  const Index size = size_of(c.type);
  output.fast = {
      .data = static_cast<std::uint8_t*>(c.data),
      .row_bytes = static_cast<std::uint32_t>(c.row_stride * size),
      .col_bytes = static_cast<std::uint32_t>(c.col_stride * size / (epilogue.is_gated() ? 2 : 1)),
      .alpha = std::exchange(output.epilogue.alpha, 1.0F),
      .floor = output.fast.floor,
      .steps = with_epilogue({fast_store(c, epilogue)}, epilogue)};
  output.epilogue.bias = {};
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
