// The epilogue of every GEMM kernel: from a lane's finished accumulators to C.
//
// They come in fragments, one for every 8 rows of C: two adjacent rows by two adjacent columns. So
// a lane needs two entries of the bias, and holds both the gate and the up of a gated activation.
#pragma once

#include "activate.hpp"
#include "backends/cuda/access.hpp"
#include "backends/epilogue.hpp"
#include "e2m1.hpp"
#include "sm90_ptx.hpp"
#include "sm90_schedule.hpp"

namespace MXKernels::detail::cuda {

struct Output {
  Output(const GemmProblem& problem, const Batch& batch)
      : floor(problem.epilogue.activation == Activation::relu ? 0 : sign_bits | exponent_bits),
        bias_shift(
            problem.epilogue.has_bias() && problem.epilogue.bias.type == ScalarType::bf16 ? 16 : 0),
        bias_stride(problem.epilogue.bias.col_stride * size_of(problem.epilogue.bias.type)),
        is_simple(has_simple_epilogue(problem)),
        is_simple_output(has_simple_output(problem)),
        is_simple_float(has_simple_float_epilogue(problem)),
        is_gated(problem.epilogue.is_gated()),
        activation(problem.epilogue.activation),
        limit(swiglu_limit(problem.epilogue)),
        simple_row_bytes(static_cast<Word>(problem.c.row_stride * sizeof(bfloat16))),
        matrix(problem.c),
        epilogue(problem.epilogue) {
    matrix.data =
        static_cast<std::byte*>(matrix.data) + matrix.offset(batch.first, 0) * size_of(matrix.type);
  }

  Word floor;  // a pair of zeros, or of -Inf: a simple epilogue's activation
  int bias_shift;
  Index bias_stride;  // in bytes
  bool is_simple;
  bool is_simple_output;
  bool is_simple_float;
  bool is_gated;
  Activation activation;
  float limit;  // of a gated activation
  Word simple_row_bytes;
  DenseOutput matrix;  // from the batch's first row
  Epilogue epilogue;
};

// The first of a lane's two columns of the product.
__device__ inline int lane_col(const Schedule& schedule, const WarpWork& work, const Tile& tile) {
  return schedule.first_col(work, tile) + static_cast<int>(threadIdx.x % 32 / 4 * 2);
}

// A lane's two entries of the bias.
class Bias {
 public:
  // Only starts the loads, so that the product hides them.
  __device__ void request(const Output& output, const Schedule& schedule, const WarpWork& work,
                          const Tile& tile) {
    if (!output.epilogue.has_bias()) return;
    const int col = lane_col(schedule, work, tile);
    const std::byte* first =
        static_cast<const std::byte*>(output.epilogue.bias.data) +
        (tile.group * schedule.n + smaller(col, schedule.n - 1)) * output.bias_stride;
    const std::byte* second = first + (col + 1 < schedule.n ? output.bias_stride : 0);
    const auto load_as = [&](const auto& load) {
      bits_[0] = load(first);
      bits_[1] = load(second);
    };
    switch (output.epilogue.bias.type) {
      case ScalarType::bf16:
        return load_as([](const void* from) { return ld_global_u16(from); });
      case ScalarType::f32:
        return load_as([](const void* from) { return ld_global_u32(from); });
      case ScalarType::f16:
        return load_as([](const void* from) {
          return __float_as_uint(cvt_f32_f16(static_cast<const float16*>(from)->bits));
        });
      case ScalarType::f64:
        return load_as([](const void* from) {
          return __float_as_uint(static_cast<float>(*static_cast<const double*>(from)));
        });
    }
  }

  __device__ float at(const Output& output, int h) const {
    return __uint_as_float(bits_[h] << output.bias_shift);
  }

 private:
  Word bits_[2] = {0x80000000, 0x80000000};  // adding -0 changes nothing
};

class FragmentWriter {
 public:
  // The constructor reads no memory.
  __device__ FragmentWriter(const Output& output, const Bias& bias, const Schedule& schedule,
                            const WarpWork& work, const Tile& tile)
      : output_(output), bias_(bias), cols_(schedule.n) {
    const int lane = threadIdx.x % 32;
    row_ = tile.first_row + lane % 4 * 2;
    col_ = lane_col(schedule, work, tile);
    first_b_row_ = tile.group * cols_;
    skipped_ = tile.skipped - lane % 4 * 2;
    rows_ = col_ < cols_ ? tile.rows - lane % 4 * 2 : 0;
    corner_ = static_cast<bfloat16*>(output.matrix.data) + row_ * output.matrix.row_stride +
              (col_ >> int{output.is_gated});
    materialize(corner_);
  }

  __device__ void write_simple(int j, const float4& fragment) const {
    const auto pair = [&](float low, float high) {
      return max_bf16x2(cvt_bf16x2(linear(low, 0), linear(high, 1)), output_.floor);
    };
    write_entries(j, 0, pair(fragment.x, fragment.z));
    write_entries(j, 1, pair(fragment.y, fragment.w));
  }

  __device__ void write_floats(int j, const float4& fragment) const {
    const auto write = [&](int e, float low, float high) {
      const DenseOutput& c = output_.matrix;
      float* to = static_cast<float*>(c.data) + (row_ + 8 * j + e) * c.row_stride + col_;
      if (has_row(j, e)) *reinterpret_cast<float2*>(to) = {linear(low, 0), linear(high, 1)};
    };
    write(0, fragment.x, fragment.z);
    write(1, fragment.y, fragment.w);
  }

  // These two are for a simple output. `materialize` keeps the arithmetic out of the stores'
  // conditions, so that the latencies of all fragments overlap.

  __device__ void write_gated(int j, const float4& fragment) const {
    const auto apply = [&](float gate, float up) {
      return Functions::apply(output_.activation, linear(gate, 0), linear(up, 1), output_.limit);
    };
    Word rows = cvt_bf16x2(apply(fragment.x, fragment.z), apply(fragment.y, fragment.w));
    materialize(rows);
    write_entries(j, 0, static_cast<std::uint16_t>(rows));
    write_entries(j, 1, static_cast<std::uint16_t>(rows >> 16));
  }

  __device__ void write_gelu(int j, const float4& fragment) const {
    const auto write = [&](int e, float low, float high) {
      Word pair = cvt_bf16x2(Functions::gelu(linear(low, 0)), Functions::gelu(linear(high, 1)));
      materialize(pair);
      write_entries(j, e, pair);
    };
    write(0, fragment.x, fragment.z);
    write(1, fragment.y, fragment.w);
  }

  // Writes fragments `first`, `first + stride` and so on.
  template <int Count>
  __device__ void write_any(int first, int stride, const float4 (&fragments)[Count]) const {
    if (__builtin_expect(output_.matrix.type == ScalarType::f64, 0))
      return write_doubles(first, stride, fragments);
    const Epilogue& epilogue = output_.epilogue;
    float values[Count][4];
#pragma unroll
    for (int q = 0; q < Count; ++q) {
      const float products[] = {fragments[q].x, fragments[q].y, fragments[q].z, fragments[q].w};
#pragma unroll
      for (int i = 0; i < 4; ++i) values[q][i] = linear(products[i], i / 2);
    }
    if (__builtin_expect(epilogue.beta != 0, 0)) {
      for_each_entry(first, stride, values, [&](float& value, const auto& entry) {
        value = linear_part(epilogue.beta, load(entry), value);
      });
    }
    activate(epilogue, values);
    if (__builtin_expect(output_.is_simple_output, 1))
      return write_simple_output(first, stride, values);
    for_each_entry(first, stride, values, [&](float value, auto& entry) { store(value, entry); });
  }

 private:
  using Functions = Activations<float, FastMath>;

  // For the lane's column h.
  __device__ float linear(float product, int h) const {
    return linear_part(output_.epilogue.alpha, product, bias_.at(output_, h));
  }

  // The two 16-bit types share their code, which is long once it is unrolled.
  __device__ float load(const float& entry) const { return entry; }
  __device__ float load(const std::uint16_t& entry) const {
    return output_.matrix.type == ScalarType::f16 ? cvt_f32_f16(entry) : low_half(entry);
  }
  __device__ void store(float value, float& entry) const { entry = value; }
  __device__ void store(float value, std::uint16_t& entry) const {
    entry = static_cast<std::uint16_t>(
        output_.matrix.type == ScalarType::f16 ? cvt_f16x2_f32(value, 0) : cvt_bf16x2(value, 0));
  }

  __device__ bool has_row(int j, int e) const {
    return 8 * j + e < rows_ && (j > 0 || e >= skipped_);
  }

  template <int Count>
  __device__ void write_simple_output(int first, int stride,
                                      const float (&values)[Count][4]) const {
    const auto write_as = [&]<class Bits>(Bits) {
#pragma unroll
      for (int i = 0; i < 2 * Count; ++i) {
        const Word pair = cvt_bf16x2(values[i / 2][i % 2], values[i / 2][2 + i % 2]);
        write_entries(first + i / 2 * stride, i % 2, static_cast<Bits>(pair));
      }
    };
    if (output_.is_gated) return write_as(std::uint16_t{});
    write_as(Word{});
  }

  // Calls `function` with each value that C has a place for, and that place.
  template <int Count, class Function>
  __device__ void for_each_entry(int first, int stride, float (&values)[Count][4],
                                 const Function& function) const {
    const DenseOutput& c = output_.matrix;
    const bool is_gated = output_.is_gated;
    const bool has_second_col = !is_gated && col_ + 1 < cols_;
    const auto visit = [&](auto* data) {
      auto* corner = data + c.offset(row_, is_gated ? col_ / 2 : col_);
#pragma unroll
      for (int i = 0; i < 2 * Count; ++i) {
        const int j = first + i / 2 * stride;
        const int e = i % 2;
        auto* entry = corner + (8 * j + e) * c.row_stride;
        if (has_row(j, e)) function(values[i / 2][e], entry[0]);
        if (has_row(j, e) && has_second_col) function(values[i / 2][2 + e], entry[c.col_stride]);
      }
    };
    switch (c.type) {
      case ScalarType::bf16:
      case ScalarType::f16:
        return visit(static_cast<std::uint16_t*>(c.data));
      case ScalarType::f32:
        return visit(static_cast<float*>(c.data));
      case ScalarType::f64:  // write_doubles has these
        __builtin_unreachable();
    }
  }

  template <int Count>
  __device__ void write_doubles(int first, int stride, const float4 (&fragments)[Count]) const {
    const Epilogue epilogue = output_.epilogue.from_row_of_b(first_b_row_);
#pragma unroll 1
    for (int q = 0; q < Count; ++q) {
      float4 fragment = fragments[0];
#pragma unroll
      for (int other = 1; other < Count; ++other)
        fragment = other == q ? fragments[other] : fragment;
      const int j = first + q * stride;
#pragma unroll 1
      for (int i = 0; i < (epilogue.is_gated() ? 2 : 4);
           ++i, fragment = {fragment.y, fragment.z, fragment.w, 0}) {
        if (!has_row(j, i % 2) || col_ + i / 2 >= cols_) continue;
        const int row = row_ + 8 * j + i % 2;
        if (epilogue.is_gated()) {
          store_gated_result(epilogue, output_.matrix, row, col_ / 2, fragment.x, fragment.z);
        } else {
          store_result_as<double>(epilogue, output_.matrix, row, col_ + i / 2, fragment.x);
        }
      }
    }
  }

  // Stores a lane's one or two entries of a row of a simple output.
  template <class Bits>
  __device__ void write_entries(int j, int e, Bits bits) const {
    std::byte* to = reinterpret_cast<std::byte*>(corner_) +
                    std::uint64_t{output_.simple_row_bytes} * static_cast<Word>(8 * j + e);
    if (has_row(j, e)) *reinterpret_cast<Bits*>(to) = bits;
  }

  const Output& output_;
  const Bias& bias_;
  int cols_;  // of the product
  int row_;
  int col_;
  int first_b_row_;  // of the group
  int skipped_;      // these two count from row_
  int rows_;
  bfloat16* corner_;  // the lane's first entry of a simple output
};

}  // namespace MXKernels::detail::cuda
