// Streams a warp's 16 rows of B from global memory to the tensor cores.
//
// In each step, lane 4g + t takes block t of rows g and g + 8, with their scales. It copies them
// to places of its own in a ring of slots, several steps ahead, so the ring needs no barrier. As a
// lane takes whole blocks, layouts differ only in their addresses.
#pragma once

#include <cstdint>

#include "backends/cuda/access.hpp"
#include "backends/cuda/tiling.hpp"
#include "e2m1.cuh"
#include "format/packed_blocks.hpp"

namespace MXKernels::detail::cuda {

struct Weights {
  explicit Weights(const PackedInput& b)
      : matrix(b),
        blocks(static_cast<int>(blocks_in(b.cols))),
        wide(has_aligned_blocks(b) && has_whole_scale_words(b)) {}

  PackedInput matrix;
  int blocks;
  bool wide;
};

// A lane's two blocks of one step.
struct WeightStep {
  uint4 codes[2];
  Word factors[2];
};

// A lane's places in one slot.
class SlotLane {
 public:
  __device__ explicit SlotLane(SharedAddress ring)
      : codes_(ring + threadIdx.x % 32 * block_bytes),
        scales_(ring + 2 * 32 * block_bytes + threadIdx.x % 32 * 4) {}

  __device__ SharedAddress codes(int slot, int h) const {
    return codes_ + slot * weight_slot_bytes + h * 32 * block_bytes;
  }
  __device__ SharedAddress scales(int slot, int h) const {
    return scales_ + slot * weight_slot_bytes + h * 32 * 4;
  }

 private:
  SharedAddress codes_;
  SharedAddress scales_;
};

// Each of the two readers walks along K for one lane. `request` starts to copy the next step to a
// slot, or zeros if it is not `wanted`; `read` takes the steps from their slots in the same order.
// Rows past the end repeat earlier ones or are padding; their sums are never stored.

class NativeReader {
 public:
  __device__ NativeReader(const Weights& weights, Index first_row, int first_step) {
    const auto& [elements, scales, rows, cols] = weights.matrix;
    const unsigned lane = threadIdx.x % 32;
    const Index row = smaller(first_row, (rows - 1) & -HopperLayout::tile_rows);
    const Index blocks_before = Index{first_step} * HopperLayout::tile_scales;
    codes_ = elements.data + row * elements.pitch + (blocks_before + lane) * block_bytes;
    scales_ = scales.data + row * scales.pitch + blocks_before + lane / 2 * 4;
  }

  __device__ static Word pair_in(Word codes, int i) { return HopperLayout::pair_in(codes, i); }

  __device__ void request(const SlotLane& to, int slot, bool wanted) {
    copy_16_async(to.codes(slot, 0), codes_, wanted);
    copy_16_async(to.codes(slot, 1), codes_ + 32 * block_bytes, wanted);
    copy_4_async(to.scales(slot, 0), scales_, wanted);
    codes_ += HopperLayout::tile_scales * block_bytes;
    scales_ += HopperLayout::tile_scales;
  }

  __device__ Word read_scale(const SlotLane& from, int slot, int h) const {
    return load_shared_byte(from.scales(slot, 0) + threadIdx.x % 2 * 2 + h);
  }

 private:
  const std::uint8_t* codes_;
  const std::uint8_t* scales_;
};

// Elements and scales in aiter's or the row-major layout, with any alignment.
class StandardReader {
 public:
  __device__ StandardReader(const Weights& weights, Index first_row, int first_step)
      : weights_(weights) {
    const auto& [elements, scales, rows, cols] = weights.matrix;
    const unsigned lane = threadIdx.x % 32;
    const unsigned block = first_step * step_blocks + lane % 4;
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const Index row = smaller(first_row + lane / 4 + 8 * h, rows - 1);
      __builtin_assume(row >= 0);
      codes_[h] = elements.data + element_offset(elements, row, block);
      scales_[h] = scales.data + scale_offset(scales, row, block);
      scale_byte_[h] = byte_in_word(scales_[h]);
    }
    // Scales advance by two distances in turn.
    codes_stride_ = static_cast<int>(element_offset(elements, 0, step_blocks));
    two_scale_strides_ = static_cast<int>(scale_offset(scales, 0, 2 * step_blocks));
    const auto even_stride = static_cast<int>(scale_offset(scales, 0, step_blocks));
    scale_stride_ = first_step % 2 == 0 ? even_stride : two_scale_strides_ - even_stride;
    scale_byte_toggle_ = even_stride % 4;
  }

  __device__ static Word pair_in(Word codes, int i) { return standard_pair_in(codes, i); }

  __device__ void request(const SlotLane& to, int slot, bool wanted) {
    if (weights_.wide) {
#pragma unroll
      for (int h = 0; h < 2; ++h) {
        copy_16_async(to.codes(slot, h), codes_[h], wanted);
        copy_4_async(to.scales(slot, h), scales_[h] - byte_in_word(scales_[h]), wanted);
      }
    } else {
#pragma unroll 1
      for (int j = 0; j < block_bytes; ++j) {
        store_shared_byte(to.codes(slot, 0) + j, wanted ? codes_[0][j] : 0);
        store_shared_byte(to.codes(slot, 1) + j, wanted ? codes_[1][j] : 0);
      }
      store_shared_word(to.scales(slot, 0), wanted ? *scales_[0] * 0x01010101U : 0);
      store_shared_word(to.scales(slot, 1), wanted ? *scales_[1] * 0x01010101U : 0);
    }
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      codes_[h] += codes_stride_;
      scales_[h] += scale_stride_;
    }
    scale_stride_ = two_scale_strides_ - scale_stride_;
  }

  __device__ Word read_scale(const SlotLane& from, int slot, int h) {
    const Word scale = load_shared_byte(from.scales(slot, h) + scale_byte_[h]);
    scale_byte_[h] ^= scale_byte_toggle_;
    return scale;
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

  const Weights& weights_;
  const std::uint8_t* codes_[2];
  const std::uint8_t* scales_[2];
  Word scale_byte_[2];
  Word scale_byte_toggle_;
  unsigned codes_stride_;
  unsigned scale_stride_;
  unsigned two_scale_strides_;
};

template <class Reader, int Slots>
class WeightStream {
 public:
  // Reads nothing yet.
  __device__ WeightStream(const Weights& weights, Index first_row, int first_step, int steps,
                          SharedAddress ring)
      : reader_(weights, first_row, first_step),
        places_(ring),
        blocks_left_(smaller(weights.blocks - first_step * step_blocks, steps * step_blocks)) {}

  __device__ static Word pair_in(Word codes, int i) { return Reader::pair_in(codes, i); }

  // Closes one copy group for each slot.
  __device__ void start() {
#pragma unroll
    for (int slot = 0; slot < Slots; ++slot) request();
  }

  // The oldest step. Call `request` before taking the next.
  __device__ WeightStep take() {
    wait_for_copy_groups<Slots - 1>();
    WeightStep step;
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      step.codes[h] = load_shared(places_.codes(slot_, h));
      step.factors[h] = scale_factor(reader_.read_scale(places_, slot_, h));
    }
    return step;
  }

  // Refills the slot that was taken last.
  __device__ void request() {
    if (blocks_left_ > 0) {
      reader_.request(places_, slot_, static_cast<int>(threadIdx.x % 4) < blocks_left_);
    }
    close_copy_group();
    blocks_left_ -= step_blocks;
    slot_ = (slot_ + 1) % Slots;
  }

 private:
  Reader reader_;
  SlotLane places_;
  int blocks_left_;
  unsigned slot_ = 0;
};

}  // namespace MXKernels::detail::cuda
