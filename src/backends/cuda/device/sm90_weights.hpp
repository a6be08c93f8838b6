// Streams a warp's 16 rows of B from global memory to the tensor cores.
//
// In each step, lane 4g + t takes block t of rows 2g and 2g + 1, with their scales. They pass
// through a ring of slots, several steps ahead. The ring is the warp's own, so it needs no barrier.
#pragma once

#include <cstdint>

#include "MXKernels/format/packed_blocks.hpp"
#include "backends/cuda/access.hpp"
#include "backends/cuda/sm90_tiling.hpp"
#include "e2m1.hpp"
#include "sm90_ptx.hpp"

namespace MXKernels::detail::cuda {

struct Weights {
  explicit Weights(const PackedInput& b)
      : matrix(b),
        blocks(static_cast<int>(blocks_in(b.cols))),
        last_tile_row(static_cast<int>((b.rows - 1) / 16 * 16)),
        wide(has_aligned_blocks(b) && has_whole_scale_words(b)) {}

  PackedInput matrix;
  int blocks;
  int last_tile_row;
  bool wide;
};

// A lane's two blocks of one step.
struct WeightStep {
  uint4 codes[2];
  Word scales[2];
};

// A slot holds two rows of 32 blocks, and then two of 32 words with scales.
inline constexpr int slot_row_bytes = 32 * block_bytes;
inline constexpr int slot_scales_offset = 2 * slot_row_bytes;

// Each of the two readers walks along K for one lane. `request` starts to copy the next step to the
// slot at `slot` bytes into the ring, with zeros for any blocks after the first `blocks`. `read`
// takes the steps in the same order. Rows past the end repeat earlier ones or are padding; their
// products are never stored. `expand` gives pair i of a word of codes as bfloat16.

template <bool Lopsided>
class NativeReader {
 public:
  static constexpr bool is_native = true;

  __device__ NativeReader(const Weights& weights, int first_row, int first_step,
                          SharedAddress ring) {
    const auto& [elements, scales, rows, cols, format] = weights.matrix;
    const unsigned lane = threadIdx.x % 32;
    const unsigned row = smaller(first_row, weights.last_tile_row);
    const Index blocks_before = Index{first_step} * HopperLayout::tile_scales;
    codes_ = elements.data + row * elements.pitch + (blocks_before + lane) * block_bytes;
    scales_ = scales.data + row * scales.pitch + blocks_before + lane / 2 * 4;
    codes_place_ = ring + lane * block_bytes;
    scales_place_ = ring + slot_scales_offset + lane * 4;
    own_scales_ = scales_place_ + lane % 2 * 2;
    lane_block_ = static_cast<int>(lane % 4);
    materialize(own_scales_);
    materialize(codes_);
    materialize(scales_);
    materialize(codes_place_);
    materialize(scales_place_);
  }

  __device__ static Word factor(Word scale, const uint4& codes) {
    return Lopsided ? lopsided_factor(scale, codes) : scale_factor(scale);
  }

  __device__ static Word expand(Word codes, int i, Word factor) {
    const Word pair = HopperLayout::pair_in(codes, i);
    return Lopsided ? mul_bf16x2(pair, factor) : scaled_pair(pair, factor);
  }

  __device__ void prefetch(int steps) const {
    if (threadIdx.x % 32 != 0) return;
    cp_async_bulk_prefetch_l2(codes_, steps * HopperLayout::tile_scales * block_bytes);
    cp_async_bulk_prefetch_l2(scales_, steps * HopperLayout::tile_scales);
  }

  __device__ void request(int slot, int blocks) {
    if (blocks > 0) {
      const bool wanted = lane_block_ < blocks;
      cp_async_16(codes_place_ + slot, codes_, wanted);
      cp_async_16(codes_place_ + slot + slot_row_bytes, codes_ + slot_row_bytes, wanted);
      cp_async_4(scales_place_ + slot, scales_, wanted);
    }
    codes_ += HopperLayout::tile_scales * block_bytes;
    scales_ += HopperLayout::tile_scales;
  }

  __device__ WeightStep read(int slot) const {
    WeightStep step;
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      step.codes[h] = ld_shared_v4(codes_place_ + slot + h * slot_row_bytes);
      step.scales[h] = ld_shared_u8(own_scales_ + slot + h);
    }
    return step;
  }

 private:
  const std::uint8_t* codes_;
  const std::uint8_t* scales_;
  SharedAddress codes_place_;
  SharedAddress scales_place_;
  SharedAddress own_scales_;  // two neighbouring lanes copy the same word
  int lane_block_;
};

// Elements and scales in aiter's or the row-major layout, with any alignment. A copy is fast only
// if neighbouring lanes read neighbouring bytes, so in aiter's layout lanes fetch blocks for each
// other, into a slot that is [block][row], swizzled.
class StandardReader {
 public:
  static constexpr bool is_native = false;

  __device__ StandardReader(const Weights& weights, int first_row, int first_step,
                            SharedAddress ring)
      : wide_(weights.wide) {
    const auto& [elements, scales, rows, cols, format] = weights.matrix;
    const unsigned lane = threadIdx.x % 32;
    const unsigned first_block = first_step * step_blocks;
    const auto row_at = [&](unsigned row) { return smaller<unsigned>(first_row + row, rows - 1); };
    const bool is_aiter = elements.packing == Packing::aiter;
    const auto aiter_place = [&](unsigned row, unsigned block) {
      return ring + (block * 16 + (row ^ (block & 1) ^ (block & 2) << 1)) * block_bytes;
    };
    copied_block_ = is_aiter ? lane / 16 : lane % 4;
    second_block_ = is_aiter ? 2 : 0;
    copy_place_ = is_aiter ? aiter_place(lane % 16, lane / 16) : ring + lane * block_bytes;
    copy_toggle_ = is_aiter ? 4 * block_bytes : 0;
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const unsigned own_row = lane / 4 * 2 + h;
      codes_[h] = elements.data + element_offset(elements, row_at(is_aiter ? lane % 16 : own_row),
                                                 first_block + copied_block_ + h * second_block_);
      read_places_[h] =
          is_aiter ? aiter_place(own_row, lane % 4) : copy_place_ + h * slot_row_bytes;
      scales_[h] = scales.data + scale_offset(scales, row_at(own_row), first_block + lane % 4);
      scale_bytes_ |= byte_in_word(scales_[h]) << (8 * h);
      materialize(codes_[h]);
      materialize(scales_[h]);
    }
    scales_place_ = ring + slot_scales_offset + lane * 4;
    // Scales advance by two distances in turn.
    codes_stride_ = static_cast<int>(element_offset(elements, 0, step_blocks));
    two_scale_strides_ = static_cast<int>(scale_offset(scales, 0, 2 * step_blocks));
    const auto even_stride = static_cast<int>(scale_offset(scales, 0, step_blocks));
    scale_stride_ = first_step % 2 == 0 ? even_stride : two_scale_strides_ - even_stride;
    scale_bytes_toggle_ = even_stride % 4 * 0x0101;
  }

  __device__ static Word factor(Word scale, const uint4& /*codes*/) { return scale_factor(scale); }

  __device__ static Word expand(Word codes, int i, Word factor) {
    return scaled_pair(standard_pair_in(codes, i), factor);
  }

  __device__ void request(int slot, int blocks) {
    if (blocks <= 0) return;
    __syncwarp();
    const SharedAddress codes_to[] = {copy_place_ + slot,
                                      (copy_place_ ^ copy_toggle_) + slot + slot_row_bytes};
    const SharedAddress scales_to[] = {scales_place_ + slot, scales_place_ + slot + 32 * 4};
    const bool has_codes[] = {copied_block_ < blocks, copied_block_ + second_block_ < blocks};
    const bool has_scales = static_cast<int>(threadIdx.x % 4) < blocks;
    if (wide_) {
#pragma unroll
      for (int h = 0; h < 2; ++h) {
        cp_async_16(codes_to[h], codes_[h], has_codes[h]);
        cp_async_4(scales_to[h], scales_[h] - byte_in_word(scales_[h]), has_scales);
      }
    } else {
#pragma unroll
      for (int h = 0; h < 2; ++h) {
#pragma unroll 1
        for (int j = 0; j < block_bytes; ++j) {
          st_shared_u8(codes_to[h] + j, has_codes[h] ? codes_[h][j] : 0);
        }
        st_shared_b32(scales_to[h], has_scales ? *scales_[h] * 0x01010101U : 0);
      }
    }
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      codes_[h] += codes_stride_;
      scales_[h] += scale_stride_;
    }
    scale_stride_ = two_scale_strides_ - scale_stride_;
  }

  __device__ WeightStep read(int slot) {
    __syncwarp();
    WeightStep step;
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const Word byte = scale_bytes_ >> (8 * h) & 3;
      step.codes[h] = ld_shared_v4(read_places_[h] + slot);
      step.scales[h] = ld_shared_u8(scales_place_ + slot + h * 32 * 4 + byte);
    }
    scale_bytes_ ^= scale_bytes_toggle_;
    return step;
  }

 private:
  using Bytes = Plane<const std::uint8_t>;

  __device__ static Index element_offset(const Bytes& plane, Index row, Index block) {
    return plane.packing == Packing::row_major
               ? RowMajorLayout::element_offset(plane.pitch, row, block, 0)
               : AiterLayout::element_offset(plane.pitch, row, block, 0);
  }

  __device__ static Index scale_offset(const Bytes& plane, Index row, Index block) {
    return plane.packing == Packing::row_major
               ? RowMajorLayout::scale_offset(plane.pitch, row, block)
               : AiterLayout::scale_offset(plane.pitch, row, block);
  }

  __device__ static Word byte_in_word(const std::uint8_t* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer) % 4;
  }

  bool wide_;
  const std::uint8_t* codes_[2];
  const std::uint8_t* scales_[2];
  unsigned codes_stride_;
  unsigned scale_stride_;
  unsigned two_scale_strides_;
  int copied_block_;  // of a step, in the first of the lane's two copies
  int second_block_;  // from that to the second's
  SharedAddress copy_place_;
  Word copy_toggle_;  // the swizzle's change from the first to the second
  SharedAddress read_places_[2];
  SharedAddress scales_place_;
  Word scale_bytes_ = 0;  // where the two scales lie in their words
  Word scale_bytes_toggle_;
};

template <class Reader, int Slots>
class WeightStream {
 public:
  // The constructor reads no memory.
  __device__ WeightStream(const Weights& weights, int first_row, int first_step, int steps,
                          SharedAddress ring)
      : blocks_left_(smaller(weights.blocks - first_step * step_blocks, steps * step_blocks)),
        reader_(weights, first_row, first_step, ring) {}

  // Brings the first steps as far as L2, without holding up other copies. L2 is where writes meet,
  // so this may precede griddepcontrol_wait.
  __device__ void prefetch() const {
    if constexpr (Reader::is_native) {
      if (blocks_left_ > 0) reader_.prefetch(smaller(Slots, (blocks_left_ + 3) / step_blocks));
    }
  }

  // Fills these slots, each with a group of copies.
  __device__ void start(int first = 0, int end = Slots) {
#pragma unroll
    for (int slot = first; slot < end; ++slot) request();
  }

  // Returns the oldest step. Call `request` before taking the next.
  __device__ WeightStep take() {
    cp_async_wait_group<Slots - 1>();
    return reader_.read(slot_);
  }

  // Refills the slot that was taken last.
  __device__ void request() {
    reader_.request(slot_, blocks_left_);
    cp_async_commit_group();
    blocks_left_ -= step_blocks;
    slot_ = slot_ == (Slots - 1) * weight_slot_bytes ? 0 : slot_ + weight_slot_bytes;
  }

 private:
  int blocks_left_;
  Reader reader_;
  int slot_ = 0;
};

}  // namespace MXKernels::detail::cuda
