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
  __device__ Store(const Output& output, const Schedule& schedule, const WarpWork& work,
                   const Tile& tile)
      : writer_(output, schedule, work, tile),
        output_(output),
        tiling_(schedule.tiling),
        reduction_(schedule, work) {}

  // All threads of the cluster call this before the main loop, which hides its latencies.
  __device__ void prepare() {
    writer_.request_bias();
    reduction_.prepare();
  }

  // All threads call this after the main loop. With one slice it leaves shared memory alone, if the
  // epilogue is simple or has_registers_for_epilogue.
  __device__ void operator()(float (&accumulators)[BlockM / 2]) const {
    const int slices = tiling_.slices();
    if (slices == 1 && output_.is_simple) return write_simple<fragments>(accumulators, 0, 1);
    if (slices > 1 || !has_registers) reduction_.wait_for_buffers();
    // Every far jump misses the instruction cache, so the simple cases come first and stand alone.
    if (slices == 2 && output_.is_simple) {
      reduction_.exchange_halves(accumulators);
      return write_simple<halves>(accumulators, reduction_.slice(), 2);
    }
    if (__builtin_expect(uses_buffers(), 1)) {
      reduction_.send_to_owners(accumulators);
      if (__builtin_expect(output_.is_simple, 1)) return add_up_and_write_simple();
    } else if (slices == 2) {
      reduction_.exchange_halves(accumulators);
    }
    write_any(accumulators);
  }

 private:
  static constexpr int fragments = Reduction<BlockM>::fragments;
  static constexpr int halves = Reduction<BlockM>::halves;
  static constexpr bool has_registers = has_registers_for_epilogue(BlockM);

  // Whether the totals come from the reduction buffers, and not from the accumulators.
  __device__ bool uses_buffers() const {
    return tiling_.slices() > 2 || (tiling_.slices() == 1 && !has_registers);
  }

  template <int Count>
  __device__ void write_simple(const float (&totals)[BlockM / 2], int first, int stride) const {
#pragma unroll
    for (int i = 0; i < Count; ++i) writer_.write_simple(first + i * stride, fragment(totals, i));
  }

  // Fragments beyond the last have no rows in C, so the writer drops them.
  __device__ void add_up_and_write_simple() const {
    float4 totals[smaller((fragments + 2) / 3, 2)];
#pragma unroll 1
    for (int j = reduction_.first_owned(); j < fragments;) {
      reduction_.add_up(j, totals);
#pragma unroll
      for (const float4& total : totals) {
        writer_.write_simple(j, total);
        j += tiling_.slices();
      }
    }
  }

  // A loop over runs of fragments, so that a kernel holds each activation's code only once.
  __device__ void write_any(const float (&accumulators)[BlockM / 2]) const {
    constexpr int run = BlockM <= 32 ? 1 : BlockM <= 144 ? 2 : 4;
    const int slices = tiling_.slices();
    int first = uses_buffers() ? reduction_.first_owned() : reduction_.slice();
#pragma unroll 1
    for (int index = 0; first < fragments; ++index, first += run * slices) {
      float4 totals[run];
      if (uses_buffers()) {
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
};

}  // namespace MXKernels::detail::cuda
