// The step that every GEMM kernel ends in: the epilogue, and the store to any C.
//
//     alpha, a bias, ReLU       unrolled, since they are a few instructions
//     other activations, beta,  compiled once, in a loop over the rows of tiles
//       float16
//     doubles, odd C            in that loop too, and an entry at a time
//
// A kernel makes its Store and calls load_bias() while its last operands are still on their way.
#pragma once

#include "accumulators.hpp"
#include "backends/linear_part.hpp"
#include "output_tile.hpp"
#include "placement.hpp"

namespace MXKernels::detail::hip {

template <int Count>
struct VectorMath {
  using Floats = float __attribute__((ext_vector_type(Count)));
  using Functions = Activations<Floats, VectorMath>;

  MXKERNELS_INLINE static Floats exp2(Floats x) {
    for (int i = 0; i < Count; ++i) x[i] = ScalarMath::exp2(x[i]);
    return x;
  }
  MXKERNELS_INLINE static Floats reciprocal(Floats x) {
    for (int i = 0; i < Count; ++i) x[i] = ScalarMath::reciprocal(x[i]);
    return x;
  }
};

// In LDS, for the waves that store one output tile.
struct SharedBias {
  f32x4 quads[wave_size / 4];
};

class Store {
 public:
  // Brings what a Store reads into the scalar cache, along with the other arguments.
  MXKERNELS_DEVICE static void prefetch(const Output& output) { loaded_by_here(output.fast.alpha); }

  // For at most 64 columns from `first_col`, which is `cols` from the product's edge.
  MXKERNELS_DEVICE Store(const TileRows& rows, u32 first_col, int cols)
      : output_(loaded_from_here<Output>()),
        tile_{.fast = loaded_by_here(output_.fast),
              .rows = rows,
              .first_col = first_col,
              .cols = cols} {}

  // Lane l takes column l, in halves, so that bfloat16 and float need no branch.
  MXKERNELS_DEVICE void load_bias() {
    if (!has(StoreSteps::bias_and_floor)) return;
    const auto [data, step, lower, upper] = output_.bias;
    const Buffer bias(data + Index{tile_.rows.first_of_b + tile_.first_col} * step);
    const u32 offset = Buffer::if_below(lane(), tile_.cols, lane() * step);
    bias_halves_ = {bias.load_b16(offset | lower, 0), bias.load_b16(offset | upper, 0)};
  }

  MXKERNELS_DEVICE void share_bias(SharedBias& to) const {
    if (!has(StoreSteps::bias_and_floor)) return;
    const u32 bits = bias_bits();
    __builtin_memcpy(reinterpret_cast<u32*>(to.quads) + lane(), &bits, 4);
  }

  // Gives each lane the bias of its columns, from what this wave loaded. Without one, `bias` stays.
  template <int Tiles>
  MXKERNELS_DEVICE void gather_bias(f32x4 (&bias)[Tiles]) const {
    if (!has(StoreSteps::bias_and_floor)) return;
    const u32 bits = bias_bits();
    unrolled<4 * Tiles>([&](auto i) {
      bias[i / 4][i % 4] = bit_cast<float>(ds_bpermute(bits, OutputTile::col_of(i / 4) + i % 4));
    });
  }

  // The whole output tile, with the bias that this wave loaded.
  template <int Rows, int Cols>
  MXKERNELS_DEVICE void put(const Accumulators<Rows, Cols>& accumulators) const {
    f32x4 bias[Cols];
    gather_bias(bias);
    finish(accumulators, {}, bias);
  }

  // Part of one column of tiles, with the bias that another wave shared.
  template <int Rows>
  MXKERNELS_DEVICE void put(const Accumulators<Rows, 1>& accumulators, TilePlace first,
                            const SharedBias& shared) const {
    f32x4 bias[] = {shared.quads[OutputTile::col_of(first.col) / 4]};
    finish(accumulators, first, bias);
  }

  // Bias entries arrive in the upper half of a float, where only bfloat16 is then right.
  template <int Tiles>
  MXKERNELS_DEVICE void widen_f16_bias(f32x4 (&bias)[Tiles]) const {
    if (!has(StoreSteps::f16_bias)) return;
    using f16x8 = VectorOf<_Float16, 8>;
    for (f32x4& quad : bias) quad = __builtin_convertvector(bit_cast<f16x8>(quad).odd, f32x4);
  }

  // For a kernel that places the steps among its own instructions: whether finish_plain() and
  // put_bf16(), which have no branch, are all that C needs.
  MXKERNELS_DEVICE bool is_plain_bf16() const {
    return has(StoreSteps::bf16_rows) && !has(StoreSteps::in_a_loop);
  }
  MXKERNELS_DEVICE f32x4 finish_plain(f32x4 product, f32x4 bias) const {
    return maximum(linear_part(as_uniform(tile_.fast.alpha), product, bias),
                   as_uniform(tile_.fast.floor));
  }
  template <int Tiles>
  MXKERNELS_DEVICE void put_bf16(TilePlace first, const f32x4 (&values)[Tiles]) const {
    tile_.write_halves<__bf16>(first, values);
  }

  // One row of tiles, with any epilogue and into any C. This is long, so call it in a loop, and
  // widen_f16_bias() before that.
  template <int Tiles>
  MXKERNELS_DEVICE void put_row(TilePlace first, f32x4 (&values)[Tiles],
                                const f32x4 (&bias)[Tiles]) const {
    // Both afresh, or the compiler would prepare every path ahead of the loop, and spill.
    const Output& output = loaded_from_here<Output>();
    first.col = used_from_here(first.col);
    OutputTile output_tile = tile_;
    output_tile.fast = output.fast;
    for (int tile = 0; tile < Tiles; ++tile) {
      values[tile] = linear_part(as_uniform(output_tile.fast.alpha), values[tile], bias[tile]);
    }
    if (!output_tile.has(StoreSteps::any_fast_store)) {
      return output_tile.finish_one_by_one(output, first, values);
    }

    if (output_tile.has(StoreSteps::beta)) {
      f32x4 old[Tiles];
      output_tile.read(first, old);
      for (int tile = 0; tile < Tiles; ++tile) {
        values[tile] = linear_part(as_uniform(output.epilogue.beta), old[tile], values[tile]);
      }
    }

    // The row is one vector, so that there is one switch. Gate and up are neighbours in it.
    const Activation activation = output.epilogue.activation;
    auto row = bit_cast<typename VectorMath<4 * Tiles>::Floats>(values);
    if (output.epilogue.is_gated()) {
      const auto half = VectorMath<2 * Tiles>::Functions::apply(activation, row.even, row.odd,
                                                                output.epilogue.swiglu_limit);
      for (int tile = 0; tile < Tiles; ++tile) {
        output_tile.write_gated({.row = first.row, .col = first.col + tile},
                                {half[2 * tile], half[2 * tile + 1]});
      }
    } else {
      row = VectorMath<4 * Tiles>::Functions::apply(activation, row);
      __builtin_memcpy(values, &row, sizeof(row));
      output_tile.write(first, values);
      if (output_tile.has(StoreSteps::f16_rows)) output_tile.write_halves<_Float16>(first, values);
    }
  }

 private:
  MXKERNELS_DEVICE bool has(u32 steps) const { return tile_.has(steps); }

  MXKERNELS_DEVICE u32 bias_bits() const {
    return used_from_here(bias_halves_.y) << 16 | used_from_here(bias_halves_.x);
  }

  template <int Rows, int Tiles>
  MXKERNELS_DEVICE void finish(const Accumulators<Rows, Tiles>& accumulators, TilePlace first,
                               f32x4 (&bias)[Tiles]) const {
    if (has(StoreSteps::in_a_loop)) [[unlikely]] {
      widen_f16_bias(bias);
#pragma nounroll
      for (int row = 0; row < Rows; ++row) {
        f32x4 values[Tiles];
        accumulators.pick(row, values);
        put_row({.row = first.row + row, .col = first.col}, values, bias);
      }
      s_endpgm();
    }
    unrolled<Rows>([&](auto row) {
      f32x4 values[Tiles];
      accumulators.take(row, values);
      for (f32x4& value : values) value *= as_uniform(tile_.fast.alpha);
      if (has(StoreSteps::bias_and_floor)) {
        for (int tile = 0; tile < Tiles; ++tile) {
          values[tile] =
              maximum(used_from_here(values[tile]) + bias[tile], as_uniform(tile_.fast.floor));
        }
      }
      tile_.write({.row = first.row + row, .col = first.col}, values);
    });
  }

  const Output& output_;
  OutputTile tile_;
  u32x2 bias_halves_;
};

}  // namespace MXKernels::detail::hip
