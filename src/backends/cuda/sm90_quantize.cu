// Quantises bfloat16, float16 or float to any layout. A thread encodes one block, and a thread
// block a patch of 256 whose shape keeps both its reads and its writes in whole sectors:
//
//   rows contiguous:     8 rows x 32 blocks, a warp taking 4 x 8
//   columns contiguous:  32 rows x 8 blocks, a warp taking 32 x 1
#include "MXKernels/format/packed_blocks.hpp"
#include "access.hpp"
#include "device/dense_reader.hpp"
#include "device/sm90_e2m1.hpp"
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

// Reading whole vectors takes few registers, which leaves room for more loads in flight.
template <bool ReadsVectors>
__global__ void __launch_bounds__(threads, ReadsVectors ? 6 : 3)
    hopper_bf16_quantize(const __grid_constant__ QuantizeProblem problem, const Patches patches) {
  const auto& [from, to, rule, hadamard] = problem;
  const unsigned thread = threadIdx.x;
  const bool is_flat = patches.rows == 8;
  const Index row =
      Index{blockIdx.x / patches.across} * patches.rows + (is_flat ? thread / 8 % 8 : thread % 32);
  const Index block = Index{blockIdx.x % patches.across} * (is_flat ? 32 : 8) +
                      (is_flat ? thread / 64 * 8 + thread % 8 : thread / 32);
  griddepcontrol_wait();
  griddepcontrol_launch_dependents();
  const Index col = block * block_size;
  if (row >= from.rows || col >= from.cols) return;

  uint4 values[4];
  if constexpr (ReadsVectors) {
    const auto* first = static_cast<const bfloat16*>(from.data) + row * from.row_stride + col;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      values[i] = col + 8 * i < from.cols ? reinterpret_cast<const uint4*>(first)[i] : uint4{};
    }
  } else {
    float wide[block_size];
    read_block(from, row, col, wide);
    narrow(wide, values);
  }

  const Block encoded = encode(values, rule);
  if (!patches.wide_writes) return store_block(to, row, block, encoded);
  with_layout(to.elements.packing, [&](auto layout) {
    const Index offset = layout.element_offset(to.elements.pitch, row, block, 0);
    *reinterpret_cast<uint4*>(to.elements.data + offset) =
        bit_cast<uint4>(layout.shuffle(encoded.codes));
  });
  scale_at(to.scales, row, block) = encoded.scale;
}

}  // namespace

void launch_quantize(const QuantizeProblem& problem, const Context& context) {
  const DenseInput& from = problem.from;
  const int rows = from.row_stride < from.col_stride ? 32 : 8;
  const Packing packing = problem.to.elements.packing;
  const Patches patches{
      .rows = rows,
      .across = static_cast<unsigned>(ceil_div(blocks_in(from.cols), threads / rows)),
      .wide_writes =
          (is_standard(packing) || packing == Packing::hopper) && has_aligned_blocks(problem.to)};
  launch(is_whole_bf16_vectors(from) ? hopper_bf16_quantize<true> : hopper_bf16_quantize<false>,
         {.grid = dim3(ceil_div(from.rows, rows) * patches.across), .block = dim3(threads)},
         context, problem, patches);
}

}  // namespace MXKernels::detail::cuda
