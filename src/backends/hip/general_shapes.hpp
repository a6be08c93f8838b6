// The variants of the general kernel. A row here is compiled, planned, listed and tested.
#pragma once

#include <array>

#include "arguments.hpp"

namespace MXKernels::detail::hip {

// A chunk of B is one block for each thread, whichever way its blocks run.
inline constexpr int general_waves = 4;
inline constexpr int general_threads = general_waves * wave_size;
inline constexpr int general_cols = 128;
inline constexpr int general_chunk_blocks = general_threads / general_cols;

struct GeneralVariant {
  ScalarType a_type;
  int rows;
  int occupancy;  // the workgroups that fit on a compute unit of every GPU

  // The waves of a tile of 16 rows stand side by side, and those of any other one above another.
  MXKERNELS_INLINE constexpr int waves_n() const {
    return rows == fragment_rows ? general_waves : 1;
  }
  MXKERNELS_INLINE constexpr int wave_row_tiles() const {
    return rows * waves_n() / general_waves / fragment_rows;
  }
  MXKERNELS_INLINE constexpr int wave_col_tiles() const {
    return general_cols / waves_n() / fragment_rows;
  }
};

inline constexpr auto general_variants = std::to_array<GeneralVariant>({
    {ScalarType::bf16, 16, 3},
    {ScalarType::bf16, 64, 2},
    {ScalarType::bf16, 128, 2},
    {ScalarType::f16, 16, 3},
    {ScalarType::f16, 128, 2},
    {ScalarType::f32, 16, 3},
    {ScalarType::f32, 128, 2},
    {ScalarType::f64, 16, 3},
    {ScalarType::f64, 64, 2},
});

}  // namespace MXKernels::detail::hip
