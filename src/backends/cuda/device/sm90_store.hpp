// The last phase of every GEMM kernel: the split-K reduction, and then the epilogue.
#pragma once

#include "sm90_epilogue.hpp"
#include "sm90_reduction.hpp"

namespace MXKernels::detail::cuda {

// Copies run `index` of `Count` fragments. Registers have no addresses, so this is a tree of
// branches over the runs from `Begin` to `End`.
template <int Begin, int End, int Size, int Count>
__device__ inline void select_run(const float (&accumulators)[Size], int index,
                                  float4 (&run)[Count]) {
  if constexpr (End - Begin > 1) {
    constexpr int middle = (Begin + End) / 2;
    if (index < middle) return select_run<Begin, middle>(accumulators, index, run);
    select_run<middle, End>(accumulators, index, run);
  } else {
#pragma unroll
    for (int q = 0; q < Count; ++q) {
      auto bits = bit_cast<uint4>(fragment(accumulators, Begin * Count + q));
      materialize(bits);  // or the branches become a selection among all the accumulators
      run[q] = bit_cast<float4>(bits);
    }
  }
}

template <int BlockM>
class Store {
 public:
  // The constructor reads no memory.
  __device__ Store(const Output& output, const Bias& bias, const Schedule& schedule,
                   const WarpWork& work, const Tile& tile)
      : writer_(output, bias, schedule, work, tile),
        output_(output),
        tiling_(schedule.tiling),
        reduction_(schedule, work),
        rows_(tile.rows) {}

  // All threads call this after the main loop. With one slice it leaves shared memory alone, if the
  // epilogue is unrolled or has_registers_for_epilogue.
  __device__ void operator()(float (&accumulators)[BlockM / 2]) const {
    const int slices = tiling_.slices();
    const auto simple = [&](int j, const float4& total) { writer_.write_simple(j, total); };
    const auto floats = [&](int j, const float4& total) { writer_.write_floats(j, total); };
    const auto gated = [&](int j, const float4& total) { writer_.write_gated(j, total); };
    const auto gelu = [&](int j, const float4& total) { writer_.write_gelu(j, total); };
    // Every far jump misses the instruction cache, so the simple cases come first and stand alone.
    if (slices == 1 && output_.is_simple) return write_each<fragments>(accumulators, 0, 1, simple);
    if (slices == 1 && output_.is_simple_float)
      return write_each<fragments>(accumulators, 0, 1, floats);
    const bool is_gated = output_.is_simple_output && output_.is_gated;
    const bool is_gelu =
        unrolls_gelu && output_.is_simple_output && output_.activation == Activation::gelu;
    const bool uses_buffers =
        slices > 2 || (slices == 1 && !has_registers && !is_gated && !is_gelu);
    if (slices > 1 || uses_buffers) reduction_.wait_for_buffers();
    if (slices == 2) {
      reduction_.exchange_halves(accumulators);
      if (__builtin_expect(output_.is_simple, 1))
        return write_each<halves>(accumulators, reduction_.slice(), 2, simple);
    }
    if (uses_buffers) {
      reduction_.send_to_owners(accumulators);
      if (__builtin_expect(output_.is_simple, 1)) return add_up_and_write(simple);
      if (is_gated) return add_up_and_write(gated);
      if (is_gelu) return add_up_and_write(gelu);
    } else {
      if (is_gated) return write_each<fragments>(accumulators, reduction_.slice(), slices, gated);
      if (is_gelu) return write_each<fragments>(accumulators, reduction_.slice(), slices, gelu);
    }
    write_any(accumulators, uses_buffers);
  }

 private:
  static constexpr int fragments = Reduction<BlockM>::fragments;
  static constexpr int halves = Reduction<BlockM>::halves;
  static constexpr bool has_registers = has_registers_for_epilogue(BlockM);
  // GELU is long, and only a small product feels the loop of write_any.
  static constexpr bool unrolls_gelu = BlockM <= max_fused_block_m;

  // Total i is that of fragment `first + i * stride`. Two slices each have only half as many.
  template <int Count, class Write>
  __device__ void write_each(const float (&totals)[BlockM / 2], int first, int stride,
                             const Write& write) const {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (i == halves && stride == 2) return;
      if (i > 0 && i % 8 == 0 && i * stride * strip_rows >= rows_) return;
      write(first + i * stride, fragment(totals, i));
    }
  }

  // Fragments beyond the last have no rows in C, so the writer drops them.
  template <class Write>
  __device__ void add_up_and_write(const Write& write) const {
    float4 totals[smaller((fragments + 2) / 3, 2)];
#pragma unroll 1
    for (int j = reduction_.first_owned(); j < fragments;) {
      reduction_.add_up(j, totals);
#pragma unroll
      for (const float4& total : totals) {
        write(j, total);
        j += tiling_.slices();
      }
    }
  }

  // A loop over runs of fragments, so that a kernel holds each activation's code only once.
  __device__ void write_any(const float (&accumulators)[BlockM / 2], bool uses_buffers) const {
    constexpr int run = BlockM <= 32 ? 1 : BlockM <= 144 ? 2 : 4;
    const int slices = tiling_.slices();
    int first = uses_buffers ? reduction_.first_owned() : reduction_.slice();
#pragma unroll 1
    for (int index = 0; first < fragments; ++index, first += run * slices) {
      float4 totals[run];
      if (uses_buffers) {
        reduction_.add_up(first, totals);
      } else {
        select_run<0, ceil_div(has_registers ? fragments : halves, run)>(accumulators, index,
                                                                         totals);
      }
      writer_.write_any(first, slices, totals);
    }
  }

  FragmentWriter writer_;
  const Output& output_;
  const Tiling& tiling_;
  Reduction<BlockM> reduction_;
  int rows_;
};

}  // namespace MXKernels::detail::cuda
