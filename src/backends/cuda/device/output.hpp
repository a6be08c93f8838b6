// The epilogue of every GEMM kernel: from a lane's finished sums to C.
//
// They come in quads, one for every 8 tokens: two adjacent rows of B by two adjacent tokens. So a
// lane needs two entries of the bias, and holds both the gate and the up of a gated activation.
#pragma once

#include "backends/cuda/access.hpp"
#include "backends/epilogue.hpp"
#include "e2m1.hpp"
#include "ptx.hpp"
#include "schedule.hpp"

namespace MXKernels::detail::cuda {

struct Output {
  Output(const GemmProblem& problem, const Batch& batch)
      : floor(problem.epilogue.activation == Activation::relu ? 0 : sign_bits | exponent_bits),
        bias_shift(
            problem.epilogue.has_bias() && problem.epilogue.bias.type == ScalarType::bf16 ? 16 : 0),
        bias_stride(problem.epilogue.bias.col_stride * size_of(problem.epilogue.bias.type)),
        is_simple(has_simple_epilogue(problem)),
        takes_pairs(takes_bf16_pairs(problem.c)),
        matrix(problem.c),
        epilogue(problem.epilogue) {
    matrix.data =
        static_cast<std::byte*>(matrix.data) + matrix.offset(batch.first, 0) * size_of(matrix.type);
  }

  Word floor;  // a pair of zeros, or of -Inf: a simple epilogue's activation
  int bias_shift;
  Index bias_stride;  // in bytes
  bool is_simple;
  bool takes_pairs;
  DenseOutput matrix;  // from the batch's first token
  Epilogue epilogue;
};

class QuadWriter {
 public:
  // Reads nothing yet.
  __device__ QuadWriter(const Output& output, const Schedule& schedule, const Share& share,
                        const Tile& tile)
      : output_(output), cols_(schedule.rows) {
    const int lane = threadIdx.x % 32;
    token_ = tile.first_token + lane % 4 * 2;
    col_ = schedule.first_col(share, tile) + lane / 4 * 2;
    first_row_ = tile.group * cols_;
    skipped_ = tile.skipped - lane % 4 * 2;
    tokens_ = col_ < cols_ ? tile.tokens - lane % 4 * 2 : 0;
    pairs_ = static_cast<bfloat16*>(output.matrix.data) + token_ * output.matrix.row_stride + col_;
    const DenseInput& bias = output.epilogue.bias;
    bias_from_ = static_cast<const std::byte*>(bias.data) +
                 (first_row_ + smaller(col_, cols_ - 1)) * output.bias_stride;
    settle(pairs_);
    settle(bias_from_);
  }

  // Only starts the loads, so that the product hides them.
  __device__ void request_bias() {
    if (!output_.epilogue.has_bias()) return;
    const ScalarType type = output_.epilogue.bias.type;
    const std::byte* second = bias_from_ + (col_ + 1 < cols_ ? output_.bias_stride : 0);
    const auto load_as = [&](const auto& load) {
      bias_[0] = load(bias_from_);
      bias_[1] = load(second);
    };
    if (type == ScalarType::bf16) {
      load_as([](const void* from) { return load_global_half(from); });
    } else if (type == ScalarType::f32) {
      load_as([](const void* from) { return load_global_word(from); });
    } else {
      load_as([](const void* from) {
        return __float_as_uint(static_cast<float>(*static_cast<const double*>(from)));
      });
    }
  }

  __device__ void write_simple(int j, const float4& quad) const {
    const float alpha = output_.epilogue.alpha;
    const auto pair = [&](float low, float high) {
      return larger_of_pairs(round_to_pair(fmaf(alpha, low, bias(0)), fmaf(alpha, high, bias(1))),
                             output_.floor);
    };
    write_pair(j, 0, pair(quad.x, quad.z));
    write_pair(j, 1, pair(quad.y, quad.w));
  }

  __device__ void write_any(int j, const float4& quad) const {
    const Epilogue& epilogue = output_.epilogue;
    const DenseOutput& c = output_.matrix;
    if (c.type == ScalarType::f64 && !epilogue.is_gated()) return write_doubles(j, quad);

    float values[] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
    for (int i = 0; i < 4; ++i) values[i] = fmaf(epilogue.alpha, values[i], bias(i / 2));
    if (epilogue.beta != 0) {
      for_each_entry<4>(j, [&](int i, int token) {
        values[i] += epilogue.beta * load_value<float>(c, token, col_ + i / 2);
      });
    }
    if (epilogue.is_gated()) {
#pragma unroll
      for (int e = 0; e < 2; ++e) {
        values[e] = Activations<>::apply(epilogue.activation, values[e], values[2 + e]);
      }
      return for_each_entry<2>(
          j, [&](int i, int token) { store_value(c, token, col_ / 2, values[i]); });
    }
    if (epilogue.activation != Activation::none) {
#pragma unroll
      for (float& value : values) value = Activations<>::apply(epilogue.activation, value);
    }
    if (output_.takes_pairs) {
      write_pair(j, 0, round_to_pair(values[0], values[2]));
      write_pair(j, 1, round_to_pair(values[1], values[3]));
    } else {
      for_each_entry<4>(j,
                        [&](int i, int token) { store_value(c, token, col_ + i / 2, values[i]); });
    }
  }

 private:
  __device__ float bias(int h) const { return __uint_as_float(bias_[h] << output_.bias_shift); }

  __device__ bool has_token(int j, int e) const {
    return 8 * j + e < tokens_ && (j > 0 || e >= skipped_);
  }

  __device__ bool has_entry(int j, int i) const {
    return has_token(j, i % 2) && col_ + i / 2 < cols_;
  }

  template <int Count, class Function>
  __device__ void for_each_entry(int j, const Function& function) const {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (has_entry(j, i)) function(i, token_ + 8 * j + i % 2);
    }
  }

  __device__ void write_pair(int j, int e, Word pair) const {
    bfloat16* to = pairs_ + (8 * j + e) * output_.matrix.row_stride;
    if (has_token(j, e)) *reinterpret_cast<Word*>(to) = pair;
  }

  __device__ void write_doubles(int j, float4 quad) const {
    const Epilogue epilogue = output_.epilogue.from_row_of_b(first_row_);
#pragma unroll 1
    for (int i = 0; i < 4; ++i, quad = {quad.y, quad.z, quad.w, 0}) {
      if (!has_entry(j, i)) continue;
      store_result_as<double>(epilogue, output_.matrix, token_ + 8 * j + i % 2, col_ + i / 2,
                              quad.x);
    }
  }

  const Output& output_;
  int cols_;  // of the product
  int token_;
  int col_;
  int first_row_;  // of the group's in B
  int skipped_;    // these two count from token_
  int tokens_;
  bfloat16* pairs_;
  const std::byte* bias_from_;
  Word bias_[2] = {0x80000000, 0x80000000};  // adding -0 changes nothing
};

}  // namespace MXKernels::detail::cuda
