// Calls the library's codecs without its dispatcher. That needs Kokkos, which in a GPU build cannot
// start, or even be loaded, on a machine without the GPU.
#include "encoder.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "MXKernels/format/dense_blocks.hpp"
#include "io/half.hpp"

#ifdef MXKERNELS_HAS_X86
#include <cpuid.h>
#include <immintrin.h>

#include "backends/x86/backend.hpp"
#include "backends/x86/simd/kernels.hpp"
#endif

namespace MXKernels::detail::mxk {
namespace {

// Few enough blocks for all the passes over them to stay in the first cache.
constexpr int run_blocks = 64;
constexpr int run_length = run_blocks * block_size;

template <class Stored>
struct Run {
  static constexpr ScalarType type =
      std::is_same_v<Stored, float> ? ScalarType::f32 : ScalarType::bf16;

  const Stored* values;
  int blocks;
  std::uint8_t* elements;
  std::uint8_t* scales;
};

// For any processor and any values.
template <class Stored>
Loss encode_plainly(const Run<Stored>& run, ScaleRule rule) {
  const DenseInput row{
      .data = run.values, .type = run.type, .rows = 1, .cols = run.blocks * block_size};
  Loss loss;
  for (int i = 0; i < run.blocks; ++i) {
    const Block block = quantize_block_as<Stored, float>(row, 0, i, rule);
    std::memcpy(run.elements + i * block_bytes, &block.codes, block_bytes);
    run.scales[i] = block.scale;
    if (block.scale == nan_scale) {
      ++loss.nan_blocks;
      continue;
    }
    for (int j = 0; j < block_size; ++j) {
      const double value = float{run.values[i * block_size + j]};
      const double error = value - decode_element<double>(block.codes.code(j), block.scale);
      loss += {.signal = value * value, .error = error * error};
    }
  }
  return loss;
}

#ifdef MXKERNELS_HAS_X86
// One sum for each lane, so that the compiler may use vectors without reordering any.
template <class Stored>
Loss sum_in_floats(const Stored* values, const Stored* decoded, int length) {
  constexpr int lanes = 16;
  float signals[lanes] = {};
  float errors[lanes] = {};
  for (int i = 0; i < length; i += lanes) {
#pragma GCC unroll 1  // or GCC unrolls this loop first, and then fails to vectorise the outer one
    for (int j = 0; j < lanes; ++j) {
      const float value = values[i + j];
      const float error = value - decoded[i + j];
      signals[j] += value * value;
      errors[j] += error * error;
    }
  }
  Loss loss;
  for (int j = 0; j < lanes; ++j) loss += {.signal = signals[j], .error = errors[j]};
  return loss;
}

// Whether the squares suit a float. A block of zeros has the scale 0, as the tiniest have.
template <class Stored>
bool suits_floats(const Run<Stored>& run) {
  constexpr int reach = 40;
  const int largest = *std::max_element(run.scales, run.scales + run.blocks);
  if (largest > 0) return largest >= scale_bias - reach && largest <= scale_bias + reach;
  return std::all_of(run.values, run.values + run.blocks * block_size,
                     [](float value) { return value == 0; });
}

bool has_f16c() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return x86::detect_architecture() != Architecture::other_host &&
         __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
}

[[gnu::target("avx,f16c")]] void widen_with_f16c(const files::Half* from, int length, float* to) {
  for (int i = 0; i < length; i += 8) {
    const __m128i eight = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i));
    _mm256_storeu_ps(to + i, _mm256_cvtph_ps(eight));
  }
}
#endif

void widen(const files::Half* from, int length, float* to) {
#ifdef MXKERNELS_HAS_X86
  static const bool can_use_f16c = has_f16c();
  if (can_use_f16c) return widen_with_f16c(from, length, to);
#endif
  for (int i = 0; i < length; ++i) to[i] = static_cast<float>(from[i]);
}

template <class Stored>
Loss encode_run(const Run<Stored>& run, ScaleRule rule) {
#ifdef MXKERNELS_HAS_X86
  static_assert(run_blocks <= x86::max_run_blocks);
  if (x86::detect_architecture() != Architecture::other_host) {
    x86::encode_blocks(run.type, run.values, run.blocks, rule, {.first = run.elements}, run.scales);
    if (suits_floats(run)) {
      Stored decoded[run_length];
      x86::decode_blocks({.first = run.elements}, run.scales, run.blocks, run.type, decoded);
      return sum_in_floats(run.values, decoded, run.blocks * block_size);
    }
  }
#endif
  return encode_plainly(run, rule);
}

Loss encode_run(const Run<files::Half>& run, ScaleRule rule) {
  float widened[run_length];
  widen(run.values, run.blocks * block_size, widened);
  return encode_run(Run<float>{widened, run.blocks, run.elements, run.scales}, rule);
}

template <class Stored>
Loss encode_as(const void* values, Index blocks, ScaleRule rule, std::uint8_t* elements,
               std::uint8_t* scales) {
  Loss loss;
  for (Index first = 0; first < blocks; first += run_blocks) {
    const Run<Stored> run{.values = static_cast<const Stored*>(values) + first * block_size,
                          .blocks = static_cast<int>(smaller<Index>(run_blocks, blocks - first)),
                          .elements = elements + first * block_bytes,
                          .scales = scales + first};
    loss += encode_run(run, rule);
  }
  return loss;
}

}  // namespace

Loss encode(std::string_view dtype, const void* values, Index blocks, ScaleRule rule,
            std::uint8_t* elements, std::uint8_t* scales) {
  if (dtype == "BF16") return encode_as<bfloat16>(values, blocks, rule, elements, scales);
  if (dtype == "F16") return encode_as<files::Half>(values, blocks, rule, elements, scales);
  return encode_as<float>(values, blocks, rule, elements, scales);
}

}  // namespace MXKernels::detail::mxk
