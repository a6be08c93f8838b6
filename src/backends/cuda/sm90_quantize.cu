// Quantises bfloat16, float16 or float to any format and layout. A thread encodes one block, and a
// thread block a patch of 256 whose shape keeps both its reads and its writes in whole sectors:
//
//   rows contiguous:     8 rows x 32 blocks, a warp taking 4 x 8
//   columns contiguous:  32 rows x 8 blocks, a warp taking 32 x 1
#include <type_traits>

#include "MXKernels/format/packed_blocks.hpp"
#include "access.hpp"
#include "device/dense_reader.hpp"
#include "device/e2m1.hpp"
#include "device/hadamard.hpp"
#include "device/rounding.hpp"
#include "device/sm90_ptx.hpp"
#include "device/sm90_runtime.hpp"
#include "sm90_launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

constexpr int threads = 256;

struct Patches {
  int rows;
  unsigned across;  // patches along a row
  bool wide_writes;
};

// The widest store that divides a block.
MXKERNELS_INLINE constexpr int vector_bytes(Format format) {
  return bytes_per_block(format) % 16 == 0 ? 16 : 8;
}

// The row and the block of this thread.
struct Place {
  __device__ explicit Place(const Patches& patches) {
    const unsigned thread = threadIdx.x;
    const bool is_flat = patches.rows == 8;
    row = Index{blockIdx.x / patches.across} * patches.rows +
          (is_flat ? thread / 8 % 8 : thread % 32);
    block = Index{blockIdx.x % patches.across} * (is_flat ? 32 : 8) +
            (is_flat ? thread / 64 * 8 + thread % 8 : thread / 32);
  }

  Index row;
  Index block;
};

// The eight codes of `values` times `inverse`.
__device__ Word encode_eight(const uint4& values, Word inverse) {
  const Word pairs[] = {values.x, values.y, values.z, values.w};
  Word bytes[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const Word rounded =
        min_xorsign_abs_bf16x2(round_to_codes(mul_bf16x2(pairs[i], inverse), both(1.5F)), both(6));
    const Word tiny = mul_bf16x2(rounded, both(0x1p-126F));
    const Word nibbles = (tiny >> 6 & 0x00070007) | (pairs[i] >> 12 & 0x00080008);
    bytes[i] = nibbles | nibbles >> 12;
  }
  return low_halves(__byte_perm(bytes[0], bytes[1], 0x40), __byte_perm(bytes[2], bytes[3], 0x40));
}

__device__ Block encode(const uint4 (&values)[4], ScaleRule rule) {
  Block block{.codes = {}, .scale = scale_for<float>(largest_of(values) << 16, rule)};
  if (block.scale == nan_scale) return block;
  // A float's scale byte is at most 253, so the inverse is a normal number.
  const Word inverse = scale_factor(2 * scale_bias - block.scale);
#pragma unroll
  for (int i = 0; i < 4; ++i) block.codes.words[i] = encode_eight(values[i], inverse);
  return block;
}

// Any format, from floats. Every element is encoded under a scale of 1.
template <Format F>
__device__ BlockOf<F> encode(const float (&values)[block_size], ScaleRule rule) {
  constexpr ElementFormat element = element_format(F);
  constexpr float largest = largest_value(F);
  constexpr float smallest_normal = power_of_two(element.emin);
  BlockOf<F> block{.codes = {},
                   .scale = scale_for<float>(__float_as_uint(largest_magnitude(values)), rule, F)};
  if (block.scale == nan_scale) return block;
  // The inverse of scale byte 254 is subnormal.
  const float inverse = __uint_as_float(larger((2 * scale_bias - block.scale) << 23, 1 << 22));
#pragma unroll
  for (int j = 0; j < block_size; ++j) {
    const float scaled = min_xorsign_abs_f32(values[j] * inverse, largest);
    if constexpr (element.is_integer) {
      block.codes.put_code(j, __float_as_uint(fmaf(scaled, 64, 0x1.8p23F)) & 0xFF);
    } else {
      const float rounded = round_to_element(fabsf(scaled), 1.5F * smallest_normal,
                                             power_of_two(23 - element.mantissa_bits));
      // This makes the element's subnormals a float's, and so its code the float's leading bits.
      const Word magnitude = __float_as_uint(rounded * (0x1p-100F / smallest_normal) * 0x1p-26F) >>
                             (23 - element.mantissa_bits);
      block.codes.put_code(j, magnitude | __float_as_uint(scaled) >> 31 << (element.bits - 1));
    }
  }
  return block;
}

template <Format F>
__device__ void store(const PackedOutput& to, Index row, Index block, const BlockOf<F>& encoded,
                      bool wide_writes) {
  if (!wide_writes) return store_block<F>(to, row, block, encoded);
  using Vector = std::conditional_t<vector_bytes(F) == 16, uint4, uint2>;
  struct Vectors {
    Vector of[bytes_per_block(F) / sizeof(Vector)];
  };
  with_element_layout<F>(to.elements.packing, [&]<class Layout>(Layout) {
    const auto stored = bit_cast<Vectors>(Layout::shuffle(encoded.codes));
#pragma unroll
    for (int j = 0; j < bytes_per_block(F); j += sizeof(Vector)) {
      *reinterpret_cast<Vector*>(to.elements.data +
                                 byte_offset<F, Layout>(to.elements.pitch, row, block, j)) =
          stored.of[j / sizeof(Vector)];
    }
  });
  scale_at(to.scales, row, block) = encoded.scale;
}

// MXFP4 from whole vectors of bfloat16. It takes few registers, which leaves room for more loads in
// flight.
__global__ void __launch_bounds__(threads, 6)
    hopper_bf16_quantize(const __grid_constant__ QuantizeProblem problem, const Patches patches) {
  const DenseInput& from = problem.from;
  const auto [row, block] = Place(patches);
  griddepcontrol_wait();
  griddepcontrol_launch_dependents();
  const Index col = block * block_size;
  if (row >= from.rows || col >= from.cols) return;

  uint4 values[4];
  const auto* first = static_cast<const bfloat16*>(from.data) + row * from.row_stride + col;
#pragma unroll
  for (int i = 0; i < 4; ++i)
    values[i] = col + 8 * i < from.cols ? reinterpret_cast<const uint4*>(first)[i] : uint4{};
  store<Format::mxfp4>(problem.to, row, block, encode(values, problem.rule), patches.wide_writes);
}

template <Format F>
__global__ void __launch_bounds__(threads, 3)
    hopper_f32_quantize(const __grid_constant__ QuantizeProblem problem, const Patches patches,
                        const Hadamard rotation) {
  const DenseInput& from = problem.from;
  const auto [row, block] = Place(patches);
  griddepcontrol_wait();
  griddepcontrol_launch_dependents();

  float values[block_size];
  read_block(from, row, block * block_size, values);
  if (rotation.is_on()) rotation.apply(values);
  if (row >= from.rows || block * block_size >= from.cols) return;
  store<F>(problem.to, row, block, encode<F>(values, problem.rule), patches.wide_writes);
}

}  // namespace

void launch_quantize(const QuantizeProblem& problem, const Context& context) {
  const DenseInput& from = problem.from;
  // A rotation of several blocks needs them in one warp.
  const int rows = from.row_stride < from.col_stride && problem.hadamard <= block_size ? 32 : 8;
  const auto& elements = problem.to.elements;
  const Packing packing = elements.packing;
  const int vector = vector_bytes(problem.to.format);
  const Patches patches{
      .rows = rows,
      .across = static_cast<unsigned>(ceil_div(blocks_in(from.cols), threads / rows)),
      .wide_writes = (is_standard(packing) || packing == Packing::hopper) &&
                     is_aligned(elements.data, vector) && elements.pitch % vector == 0};
  const LaunchShape shape{.grid = dim3(ceil_div(from.rows, rows) * patches.across),
                          .block = dim3(threads)};
  if (problem.to.format == Format::mxfp4 && problem.hadamard == 0 && is_whole_bf16_vectors(from)) {
    return launch<hopper_bf16_quantize>(shape, context, problem, patches);
  }
  with_format(problem.to.format, [&]<Format F>(FormatConstant<F>) {
    launch<hopper_f32_quantize<F>>(shape, context, problem, patches, Hadamard(problem.hadamard));
  });
}

}  // namespace MXKernels::detail::cuda
