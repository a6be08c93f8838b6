// The core's host platform does the conversions. It needs no Kokkos, which in a GPU build cannot
// start, or even be loaded, on a machine without the GPU.
#include "encoder.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "MXKernels/format/block.hpp"
#include "core/pass.hpp"

namespace MXKernels::detail::mxk {
namespace {

// Few enough blocks for all the passes over them to stay in the cache.
constexpr Index run_blocks = 256;
constexpr Index run_length = run_blocks * block_size;

// Consecutive blocks as a matrix of one row, before and after.
struct Run {
  DenseInput from;
  PackedOutput to;

  Index blocks() const { return from.cols / block_size; }

  DenseOutput row(ScalarType type, void* data) const {
    return {.data = data, .type = type, .rows = 1, .cols = from.cols, .row_stride = from.cols};
  }
};

// Serves any values.
Loss loss_in_doubles(const Run& run, const Platform& platform) {
  double decoded[run_length];
  run_pass(DequantizeProblem{as_input(run.to), run.row(ScalarType::f64, decoded)}, platform);
  Loss loss;
  for (Index block = 0; block < run.blocks(); ++block) {
    if (run.to.scales.data[block] == nan_scale) {
      ++loss.nan_blocks;
      continue;
    }
    for (Index i = block * block_size; i < (block + 1) * block_size; ++i) {
      const auto value = load_value<double>(run.from, 0, i);
      loss += {.signal = value * value, .error = (value - decoded[i]) * (value - decoded[i])};
    }
  }
  return loss;
}

// Vectors for any processor, written out because a compiler may not reorder a sum to use them.
using Floats [[gnu::vector_size(16)]] = float;

// These give quarter j of sixteen values, in an order that depends only on their type.
Floats load_quarter(const float* from, int j) {
  Floats values;
  std::memcpy(&values, from + 4 * j, sizeof values);
  return values;
}

Floats load_quarter(const bfloat16* from, int j) {
  using Words [[gnu::vector_size(16)]] = std::uint32_t;
  Words pairs;
  std::memcpy(&pairs, from + 8 * (j / 2), sizeof pairs);
  return Floats(j % 2 == 0 ? pairs << 16 : pairs & 0xFFFF0000U);
}

template <class Stored>
Loss loss_in_floats(const Run& run, const Platform& platform) {
  const auto* values = static_cast<const Stored*>(run.from.data);
  alignas(64) Stored decoded[run_length];
  run_pass(DequantizeProblem{as_input(run.to), run.row(run.from.type, decoded)}, platform);
  Floats signals[4] = {};
  Floats errors[4] = {};
  for (Index i = 0; i < run.from.cols; i += 16) {
    for (int j = 0; j < 4; ++j) {
      const Floats value = load_quarter(values + i, j);
      const Floats error = value - load_quarter(decoded + i, j);
      signals[j] += value * value;
      errors[j] += error * error;
    }
  }
  Loss loss;
  for (int j = 0; j < 16; ++j)
    loss += {.signal = signals[j / 4][j % 4], .error = errors[j / 4][j % 4]};
  return loss;
}

// Whether the squares suit a float. A block of zeros has the scale 0, as the tiniest have.
template <class Stored>
bool suits_floats(const Run& run) {
  constexpr int reach = 40;
  const int largest = *std::max_element(run.to.scales.data, run.to.scales.data + run.blocks());
  if (largest > 0) return largest >= scale_bias - reach && largest <= scale_bias + reach;
  const auto* values = static_cast<const Stored*>(run.from.data);
  return std::all_of(values, values + run.from.cols, [](float value) { return value == 0; });
}

template <class Stored>
Loss encode_run(const Run& run, ScaleRule rule, const Platform& platform) {
  if constexpr (std::is_same_v<Stored, float16>) {
    // The loss is measured in floats, since a quantised float16 need not be a float16.
    alignas(64) float widened[run_length];
    const DenseOutput row = run.row(ScalarType::f32, widened);
    run_pass(CopyProblem{run.from, row}, platform);
    return encode_run<float>({.from = as_input(row), .to = run.to}, rule, platform);
  } else {
    run_pass(QuantizeProblem{.from = run.from, .to = run.to, .rule = rule}, platform);
    if constexpr (!std::is_same_v<Stored, double>) {
      if (suits_floats<Stored>(run)) return loss_in_floats<Stored>(run, platform);
    }
    return loss_in_doubles(run, platform);
  }
}

}  // namespace

Loss encode(ScalarType type, const void* values, Index blocks, Encoding encoding,
            std::uint8_t* elements, std::uint8_t* scales) {
  const Platform platform = host_platform();
  const Index bytes = bytes_per_block(encoding.format);
  return with_scalar_type(type, [&]<class Stored>(Tag<Stored>) {
    Loss loss;
    for (Index first = 0; first < blocks; first += run_blocks) {
      const Index count = smaller(run_blocks, blocks - first);
      const Index cols = count * block_size;
      const Run run{
          .from = {static_cast<const Stored*>(values) + first * block_size, type, 1, cols, cols},
          .to = {.elements = {.data = elements + first * bytes, .pitch = count * bytes},
                 .scales = {.data = scales + first, .pitch = count},
                 .rows = 1,
                 .cols = cols,
                 .format = encoding.format}};
      loss += encode_run<Stored>(run, encoding.rule, platform);
    }
    return loss;
  });
}

void decode(Format format, const std::uint8_t* elements, const std::uint8_t* scales, Index blocks,
            float* values) {
  const Index cols = blocks * block_size;
  run_pass(
      DequantizeProblem{{.elements = {.data = elements, .pitch = blocks * bytes_per_block(format)},
                         .scales = {.data = scales, .pitch = blocks},
                         .rows = 1,
                         .cols = cols,
                         .format = format},
                        {values, ScalarType::f32, 1, cols, cols}},
      host_platform());
}

void convert(const DenseInput& from, const DenseOutput& to, int hadamard) {
  run_pass(CopyProblem{from, to, hadamard}, host_platform());
}

}  // namespace MXKernels::detail::mxk
