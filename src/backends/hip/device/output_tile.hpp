// The part of C that one wave writes. It takes 16x16 tiles as the MFMA leaves them, and drops what
// lies outside C or the group. A lane has four neighbouring columns of each tile:
//
//     columns     0-3       4-7        8-11       12-15
//     row r   | lane r | lane 16+r | lane 32+r | lane 48+r |
#pragma once

#include "backends/epilogue.hpp"
#include "buffer.hpp"
#include "placement.hpp"
#include "row_tiles.hpp"

namespace MXKernels::detail::hip {

template <class Value, int Count>
using VectorOf = Value __attribute__((ext_vector_type(Count)));

// To nearest even: one instruction on gfx950, and no branch elsewhere.
template <class Half>
MXKERNELS_DEVICE u32 round_to_pair(f32x2 values) {
  return bit_cast<u32>(__builtin_convertvector(values, VectorOf<Half, 2>));
}

// Counted in tiles, from the output tile's corner.
struct TilePlace {
  u32 row = 0;
  u32 col = 0;
};

struct OutputTile {
  FastOutput fast;
  TileRows rows;
  u32 first_col;  // of the product
  int cols;       // from there to its edge
  Buffer corner{fast.data + Index{rows.first} * fast.row_bytes + Index{first_col} * fast.col_bytes};

  MXKERNELS_DEVICE static int col_of(u32 tile) { return 16 * tile + lane() / 16 * 4; }

  MXKERNELS_DEVICE bool has(u32 steps) const { return fast.steps.has(steps); }

  // Tiles side by side, by the fast store for bfloat16 or float, if C has one.
  template <int Tiles>
  MXKERNELS_DEVICE void write(TilePlace first, const f32x4 (&values)[Tiles]) const {
    if (has(StoreSteps::bf16_rows)) write_halves<__bf16>(first, values);
    if (has(StoreSteps::f32)) write_f32(first, values);
  }

  template <class Half, int Tiles>
  MXKERNELS_DEVICE void write_halves(TilePlace first, const f32x4 (&values)[Tiles]) const {
    const int row = row_of(first.row);
    const auto rounded = [&](int tile) {
      return u32x2{round_to_pair<Half>(values[tile].lo), round_to_pair<Half>(values[tile].hi)};
    };
    if constexpr (target_has_fp4 && Tiles % 2 == 0) {
      // Lanes 16 apart trade halves of two tiles, so that each has eight columns of one.
      for (int tile = 0; tile < Tiles; tile += 2) {
        const u32x2 left = rounded(tile);
        const u32x2 right = rounded(tile + 1);
        const u32x2 x = permlane16_swap(left.x, right.x);
        const u32x2 y = permlane16_swap(left.y, right.y);
        const int col = 16 * (first.col + tile + lane() / 16 % 2) + lane() / 32 * 8;
        corner.store(u32x4{x[0], y[0], x[1], y[1]}, offset(row, col, 2));
      }
    } else {
      for (int tile = 0; tile < Tiles; ++tile) {
        corner.store(rounded(tile), offset(row, col_of(first.col + tile), 2), 0);
      }
    }
  }

  // What C holds in tiles side by side, for a C that has a fast store.
  template <int Tiles>
  MXKERNELS_DEVICE void read(TilePlace first, f32x4 (&values)[Tiles]) const {
    if (has(StoreSteps::bf16_rows)) read_quads<__bf16>(first, values);
    if (has(StoreSteps::f16_rows)) read_quads<_Float16>(first, values);
    if (has(StoreSteps::strided)) {
      unrolled<4 * Tiles>([&](auto i) {
        const u32 place =
            offset(row_of(first.row), col_of(first.col + i / 4) + i % 4, fast.col_bytes);
        values[i / 4][i % 4] = bit_cast<float>(corner.load_b32(place, 0));
      });
    } else if (has(StoreSteps::f32)) {
      read_quads<float>(first, values);
    }
  }

  // The two results that a lane's four columns give in a gated product.
  MXKERNELS_DEVICE void write_gated(TilePlace tile, f32x2 values) const {
    const int row = row_of(tile.row);
    const int col = col_of(tile.col);
    if (has(StoreSteps::bf16_rows)) {
      corner.store(round_to_pair<__bf16>(values), offset(row, col, 1), 0);
    }
    if (has(StoreSteps::f16_rows)) {
      corner.store(round_to_pair<_Float16>(values), offset(row, col, 1), 0);
    }
    if (has(StoreSteps::f32)) {
      write_float(row, col, values.x);
      write_float(row, col + 2, values.y);
    }
  }

  // Any epilogue into any C, an entry at a time. Double serves every type with one copy of the
  // code, and the accumulators queue up because registers cannot be indexed.
  template <int Tiles>
  MXKERNELS_DEVICE void finish_one_by_one(const Output& output, TilePlace first,
                                          const f32x4 (&accumulators)[Tiles]) const {
    constexpr int count = 4 * Tiles;
    Epilogue epilogue = output.epilogue.from_row_of_b(rows.first_of_b);
    epilogue.bias.data = in_global_memory(epilogue.bias.data);
    const Epilogue activation{.activation = epilogue.activation,
                              .has_swiglu_limit = true,
                              .swiglu_limit = epilogue.swiglu_limit};
    DenseOutput c = output.c;
    c.data = in_global_memory(c.data);
    const int row = row_of(first.row);
    const u32 c_row = rows.first + row;
    float queue[count];
    for (int i = 0; i < count; ++i) queue[i] = accumulators[i / 4][i % 4];
    float gate = 0;
#pragma nounroll
    for (int i = 0; i < count; ++i) {
      const int col = col_of(first.col + i / 4) + i % 4;
      const u32 c_col = first_col + col;
      if (row < rows.count && col < cols) {
        double value = double{queue[0]} * epilogue.alpha;
        // A wait for these loads is one for the last store too, so it must stay in the branch.
        if (epilogue.has_bias() || epilogue.beta != 0) {
          value = used_from_here(linear_part<double>(epilogue, c, c_row, c_col, queue[0]));
        }
        if (!activation.is_gated()) {
          store_result_as(activation, c, c_row, c_col, value);
        } else if (i % 2 == 1) {
          store_gated_result(activation, c, c_row, c_col / 2, gate, static_cast<float>(value));
        }
        gate = static_cast<float>(value);
      }
      for (int j = 1; j < count; ++j) queue[j - 1] = queue[j];
    }
  }

 private:
  // A skipped row becomes one past the end.
  MXKERNELS_DEVICE int row_of(u32 tile) const {
    const u32 row = tile * fragment_rows + lane() % 16;
    return row < rows.skipped ? rows.count : static_cast<int>(row);
  }

  MXKERNELS_DEVICE u32 offset(int row, int col, u32 col_bytes) const {
    return Buffer::if_below(row, rows.count,
                            Buffer::if_below(col, cols, row * fast.row_bytes + col * col_bytes));
  }

  template <class Value, int Tiles>
  MXKERNELS_DEVICE void read_quads(TilePlace first, f32x4 (&values)[Tiles]) const {
    for (int tile = 0; tile < Tiles; ++tile) {
      const u32 place = offset(row_of(first.row), col_of(first.col + tile), sizeof(Value));
      if constexpr (sizeof(Value) == 2) {
        const auto halves = bit_cast<VectorOf<Value, 4>>(corner.load_b64(place, 0));
        values[tile] = __builtin_convertvector(halves, f32x4);
      } else {
        values[tile] = bit_cast<f32x4>(corner.load_b128(place, 0));
      }
    }
  }

  MXKERNELS_DEVICE void write_float(int row, int col, float value) const {
    corner.store(bit_cast<u32>(value), offset(row, col, fast.col_bytes), 0);
  }

  template <int Tiles>
  MXKERNELS_DEVICE void write_f32(TilePlace first, const f32x4 (&values)[Tiles]) const {
    const int row = row_of(first.row);
    if (!has(StoreSteps::strided)) {
      for (int tile = 0; tile < Tiles; ++tile) {
        corner.store(bit_cast<u32x4>(values[tile]), offset(row, col_of(first.col + tile), 4));
      }
    } else {
      unrolled<4 * Tiles>([&](auto i) {
        write_float(row, col_of(first.col + i / 4) + i % 4, values[i / 4][i % 4]);
      });
    }
  }
};

}  // namespace MXKernels::detail::hip
