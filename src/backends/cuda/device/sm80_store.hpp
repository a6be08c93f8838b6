// The last phase of the mma.sync kernels: the split-K reduction, and then the epilogue.
//
// The accumulators pass through shared memory, where a thread adds up the slices, in their order,
// for a run of 8 columns of one row. A run lies there as its even columns and then its odd ones,
// which are the gates and the ups of a gated activation.
#pragma once

#include <type_traits>

#include "activate.hpp"
#include "backends/activation_f64.hpp"
#include "backends/cuda/sm80_tiling.hpp"
#include "backends/linear_part.hpp"
#include "sm80_direct_store.hpp"
#include "sm80_fragments.hpp"
#include "sm80_output.hpp"
#include "tile.hpp"

namespace MXKernels::detail::cuda::sm80 {

// A run, rounded to the type of C.
template <class T>
struct Entries {
  template <class Real>
  __device__ explicit Entries(const Real (&values)[run_size]) {
#pragma unroll
    for (int j = 0; j < run_size; j += 2) {
      if constexpr (sizeof(T) == 2 && std::is_same_v<Real, float>) {
        const Word pair = std::is_same_v<T, bfloat16> ? cvt_bf16x2(values[j], values[j + 1])
                                                      : cvt_f16x2(values[j], values[j + 1]);
        memcpy(&of[j], &pair, sizeof pair);
      } else {
        of[j] = round_to<T>(values[j]);
        of[j + 1] = round_to<T>(values[j + 1]);
      }
    }
  }

  template <int Count>
  __device__ void write_vectors(T* to) const {
    using Vector = std::conditional_t<Count * sizeof(T) == 8, uint2, uint4>;
    constexpr int width = sizeof(Vector) / sizeof(T);
#pragma unroll
    for (int j = 0; j < Count; j += width) {
      Vector vector;
      memcpy(&vector, &of[j], sizeof vector);
      *reinterpret_cast<Vector*>(to + j) = vector;
    }
  }

  alignas(16) T of[run_size];
};

// These keep a NaN.
__device__ inline float at_least(float value, float floor) { return max_f32(value, floor); }
__device__ inline double at_least(double value, double floor) {
  return value < floor ? floor : value;
}

// `Real` is the type of the accumulators, in which the epilogue is computed.
template <class Real>
class Store {
 public:
  __device__ Store(const Output& output, const Tiling& tiling, const SharedLayout& layout,
                   const Tile& tile)
      : output_(output), tiling_(tiling), layout_(layout), tile_(tile) {}

  // Only starts the load, so that the product hides it.
  __device__ void request_bias() {
    if (__builtin_expect(!output_.epilogue.has_bias(), 1)) return;
    const int col = first_col() + threadIdx.x;
    if (threadIdx.x >= tiling_.block_n() || col >= output_.n) return;
    const DenseInput& bias = output_.epilogue.bias;
    const Index at = bias.offset(0, tile_.group * Index{output_.n} + col);
    with_scalar_type(bias.type, [&]<class T>(Tag<T>) {
      using Bits = std::conditional_t<sizeof(T) == 2, std::uint16_t, Word>;
      if constexpr (std::is_same_v<T, double>) {
        bias_bits_ = bit_cast<RealBits>(to_real(static_cast<const double*>(bias.data)[at]));
      } else {
        bias_bits_ = static_cast<const Bits*>(bias.data)[at];
      }
    });
  }

  // All threads call this after the main loop.
  template <int Strips>
  __device__ void from_accumulators(const Real (&accumulators)[Strips][2][4], std::byte* shared,
                                    const WarpWork& work) const {
    const int rows = layout_.store_rows;
    const int row_bytes = layout_.store_row_bytes;
    const int warp_col = work.warp_tile * warp_tile_n;
    std::byte* const own_bias = shared + (warp_col + work.lane / 4 * 4) * sizeof(Real);
    __syncthreads();
    put_bias(shared);
    if constexpr (std::is_same_v<Real, float> && Strips * mma_rows >= min_direct_block_m) {
      if (output_.is_direct) {
        __syncthreads();
        const Half bias = *reinterpret_cast<const Half*>(own_bias);
        return store_directly(output_, tile_, first_col() + warp_col, accumulators, bias.of,
                              cvta_shared(shared) + row_bytes + work.warp * direct_scratch_bytes,
                              work.lane);
      }
    }
    std::byte* const own = own_bias + (1 + work.slice * rows + work.lane % 4 * 2) * row_bytes;
#pragma unroll 1
    for (int first = 0;;) {
#pragma unroll
      for (int s = 0; s < Strips; ++s) {
        const int row = s * mma_rows - first;
        if (row < 0 || row >= rows) continue;
        const auto& [left, right] = accumulators[s];
#pragma unroll
        for (int e = 0; e < 2; ++e) {
          *reinterpret_cast<Half*>(own + (row + e) * row_bytes) = {left[e], left[2 + e], right[e],
                                                                   right[2 + e]};
        }
      }
      __syncthreads();
      finish_rows(shared, first);
      first += rows;
      if (first >= tile_.rows) return;
      __syncthreads();
    }
  }

  // For a tile of one slice and `store_rows` rows, of which each thread has one run.
  __device__ void from_runs(const Real (&values)[run_size], int row, int col,
                            std::byte* shared) const {
    put_bias(shared);
    *reinterpret_cast<Run*>(shared + (1 + row) * layout_.store_row_bytes +
                            col * sizeof(Real)) = {{{values[0], values[2], values[4], values[6]},
                                                    {values[1], values[3], values[5], values[7]}}};
    __syncthreads();
    finish_rows(shared, 0);
  }

 private:
  using RealBits = std::conditional_t<sizeof(Real) == 4, Word, std::uint64_t>;

  struct alignas(16) Half {
    Real of[run_size / 2];
  };
  struct Run {
    __device__ Real column(int j) const { return halves[j % 2].of[j / 2]; }
    Half halves[2];
  };

  template <class T>
  __device__ static Real to_real(T value) {
    if constexpr (std::is_same_v<T, float16>)
      return cvt_f32_f16(value.bits);
    else
      return static_cast<Real>(value);
  }

  __device__ int first_col() const { return tile_.n_tile * tiling_.block_n(); }

  __device__ void put_bias(std::byte* shared) const {
    const int col = threadIdx.x;
    if (col >= tiling_.block_n()) return;
    Real bias = -Real{};  // adding -0 changes nothing
    if (output_.epilogue.has_bias()) {
      with_scalar_type(output_.epilogue.bias.type, [&]<class T>(Tag<T>) {
        std::conditional_t<std::is_same_v<T, double>, Real, T> value;
        memcpy(&value, &bias_bits_, sizeof value);
        bias = to_real(value);
      });
    }
    reinterpret_cast<Real*>(shared)[(col & -run_size) + col % 2 * 4 + col / 2 % 4] = bias;
  }

  __device__ Run add_up(const std::byte* from) const {
    Run total = *reinterpret_cast<const Run*>(from);
#pragma unroll 1
    for (int slice = 1; slice < tiling_.slices; ++slice) {
      from += layout_.store_rows * layout_.store_row_bytes;
      const Run run = *reinterpret_cast<const Run*>(from);
#pragma unroll
      for (int j = 0; j < run_size; ++j) total.halves[j % 2].of[j / 2] += run.column(j);
    }
    return total;
  }

  // For each of the thread's runs among the rows from `first`, calls `function` with alpha times
  // the product plus the bias, the offset in C, and the number of columns to the product's end.
  template <class Function>
  __device__ void for_each_run(const std::byte* shared, int first, const Function& function) const {
    const int major = threadIdx.x >> output_.minor_shift;
    const int minor = threadIdx.x - (major << output_.minor_shift);
    int row = output_.runs_down ? minor : major;
    int col = (output_.runs_down ? major : minor) * run_size;
    const int skipped = tile_.skipped - first;
    const int rows = smaller(tile_.rows - first, layout_.store_rows);
    const int cols = smaller(output_.n - first_col(), tiling_.block_n());
    const int rows_of_splits = blockIdx.y * static_cast<int>(output_.matrix.rows);
    Index at = output_.matrix.offset(rows_of_splits + tile_.first_row + first + row,
                                     (first_col() + col) >> int{output_.is_gated});
#pragma unroll 1
    for (; row < rows && col < cols;
         row += output_.row_step, col += output_.col_step, at += output_.offset_step) {
      if (row < skipped) continue;
      const std::byte* column = shared + col * sizeof(Real);
      const Run bias = *reinterpret_cast<const Run*>(column);
      const Run product = add_up(column + (1 + row) * layout_.store_row_bytes);
      Real values[run_size];
#pragma unroll
      for (int j = 0; j < run_size; ++j)
        values[j] = linear_part(output_.epilogue.alpha, product.column(j), bias.column(j));
      function(values, at, cols - col);
    }
  }

  __device__ void finish_rows(const std::byte* shared, int first) const {
    if (__builtin_expect(output_.is_simple, 1)) {
      with_scalar_type(output_.matrix.type,
                       [&]<class T>(Tag<T>) { finish_simply<T>(shared, first); });
    } else {
      for_each_run(shared, first,
                   [&](Real(&values)[run_size], Index at, int cols) { finish(values, at, cols); });
    }
  }

  // This loop stands alone, since a tall, thin product spends most of its instructions here.
  template <class T>
  __device__ void finish_simply(const std::byte* shared, int first) const {
    const Real floor = output_.epilogue.activation == Activation::relu ? 0 : -INFINITY;
    const Word stride = static_cast<Word>(output_.matrix.col_stride) * sizeof(T);
    for_each_run(shared, first, [&](Real(&values)[run_size], Index at, int /*cols*/) {
#pragma unroll
      for (Real& value : values) value = at_least(value, floor);
      const Entries<T> entries(values);
      T* to = static_cast<T*>(output_.matrix.data) + at;
      if (output_.has_vectors) return entries.template write_vectors<run_size>(to);
#pragma unroll
      for (int j = 0; j < run_size; ++j) *mad_wide(stride, j, to) = entries.of[j];
    });
  }

  __device__ void finish(Real (&values)[run_size], Index at, int cols) const {
    const Epilogue& epilogue = output_.epilogue;
    const DenseOutput& c = output_.matrix;
    const int count = smaller(cols, run_size) >> int{output_.is_gated};
    if (epilogue.beta != 0) {
      with_scalar_type(c.type, [&]<class T>(Tag<T>) {
        const T* from = static_cast<const T*>(c.data) + at;
#pragma unroll
        for (int j = 0; j < run_size; ++j, from += c.col_stride)
          values[j] = linear_part(epilogue.beta, to_real(j < count ? *from : T{}), values[j]);
      });
    }
    if (epilogue.activation != Activation::none) apply_activation(values);
    with_scalar_type(c.type,
                     [&]<class T>(Tag<T>) { write(static_cast<T*>(c.data) + at, values, count); });
  }

  // A gated activation leaves its results in the first half.
  __device__ void apply_activation(double (&values)[run_size]) const {
    const int gated = output_.is_gated;
    double indexed[run_size];  // in local memory, so that the kernel holds libm's code once
    memcpy(indexed, values, sizeof indexed);
#pragma unroll 1
    for (int j = 0; j < run_size >> gated; ++j)
      indexed[j] =
          activate_f64(output_.epilogue, indexed[j << gated], indexed[(j << gated) + gated]);
    memcpy(values, indexed, sizeof indexed);
  }

  __device__ void apply_activation(float (&values)[run_size]) const {
    float fragments[2][4];
#pragma unroll
    for (int j = 0; j < run_size; ++j) fragments[j / 4][j % 2 * 2 + j / 2 % 2] = values[j];
    activate(output_.epilogue, fragments);
#pragma unroll
    for (int j = 0; j < run_size; ++j) {
      values[j] = output_.is_gated && j < 4 ? fragments[j / 2][j % 2]
                                            : fragments[j / 4][j % 2 * 2 + j / 2 % 2];
    }
  }

  template <class T>
  __device__ void write(T* to, const Real (&values)[run_size], int count) const {
    const Entries<T> entries(values);
    if (output_.has_vectors && count == run_size)
      return entries.template write_vectors<run_size>(to);
    if (output_.has_vectors && count == run_size / 2)
      return entries.template write_vectors<run_size / 2>(to);
#pragma unroll
    for (int j = 0; j < run_size; ++j, to += output_.matrix.col_stride) {
      if (j < count) *to = entries.of[j];
    }
  }

  const Output& output_;
  const Tiling& tiling_;
  const SharedLayout& layout_;
  const Tile& tile_;
  RealBits bias_bits_ = 0;  // as loaded, or a double as a Real
};

}  // namespace MXKernels::detail::cuda::sm80
