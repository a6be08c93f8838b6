// Transposes between a panel's order, where rows run along a vector, and the layouts where K does.
//
//   rows r and r + 4   | w0 w1 w2 w3 | w0 w1 w2 w3 |  <-->  word w   | r0 r1 r2 r3 | r4 r5 r6 r7 |
#include "kernels.hpp"
#include "vectors.hpp"

namespace MXKernels::detail::x86 {
namespace {

// Transposes four by four words in each half: rows i and i + 4 in vector i, or word i of eight
// rows.
void transpose_words(__m256i (&v)[4]) {
  const __m256i low01 = _mm256_unpacklo_epi32(v[0], v[1]);
  const __m256i high01 = _mm256_unpackhi_epi32(v[0], v[1]);
  const __m256i low23 = _mm256_unpacklo_epi32(v[2], v[3]);
  const __m256i high23 = _mm256_unpackhi_epi32(v[2], v[3]);
  v[0] = _mm256_unpacklo_epi64(low01, low23);
  v[1] = _mm256_unpackhi_epi64(low01, low23);
  v[2] = _mm256_unpacklo_epi64(high01, high23);
  v[3] = _mm256_unpackhi_epi64(high01, high23);
}

// Calls move(the first row's block in `strided`, its offset in the panel) for each eight rows. Rows
// are the outer loop: a pitch that is a power of two puts them all in one set of the cache.
template <class Byte, class Move>
void for_each_eight_rows(StridedBlocks<Byte> strided, int blocks, const Move& move) {
  for (int row = 0; row < panel_width; row += 8) {
    Byte* first = strided.data + row / 16 * strided.half_step + row % 16 * strided.row_step;
    for (int block = 0; block < blocks; ++block) {
      move(first + block * strided.block_step, block * panel_block_bytes + 4 * row);
    }
  }
}

// A perfect shuffle of the bytes of each half, which rotates the bits of a byte's index by one.
void interleave_bytes(__m256i (&v)[8]) {
  __m256i mixed[8];
  for (int i = 0; i < 4; ++i) {
    mixed[2 * i] = _mm256_unpacklo_epi8(v[i], v[i + 4]);
    mixed[2 * i + 1] = _mm256_unpackhi_epi8(v[i], v[i + 4]);
  }
  for (int i = 0; i < 8; ++i) v[i] = mixed[i];
}

}  // namespace

void gather_elements(const StridedBlocks<const std::uint8_t>& from, int blocks,
                     std::uint8_t* panel) {
  const Index step = from.row_step;
  for_each_eight_rows(from, blocks, [=](const std::uint8_t* rows, int offset) {
    __m256i v[4];
    for (int i = 0; i < 4; ++i) {
      v[i] = _mm256_set_m128i(load<__m128i>(rows + (i + 4) * step), load<__m128i>(rows + i * step));
    }
    transpose_words(v);
    for (int w = 0; w < 4; ++w) store(panel + offset + 4 * w * panel_width, v[w]);
  });
}

void scatter_elements(const std::uint8_t* panel, int blocks,
                      const StridedBlocks<std::uint8_t>& to) {
  const Index step = to.row_step;
  for_each_eight_rows(to, blocks, [=](std::uint8_t* rows, int offset) {
    __m256i v[4];
    for (int w = 0; w < 4; ++w) v[w] = load<__m256i>(panel + offset + 4 * w * panel_width);
    transpose_words(v);
    for (int i = 0; i < 4; ++i) {
      store(rows + i * step, _mm256_castsi256_si128(v[i]));
      store(rows + (i + 4) * step, _mm256_extracti128_si256(v[i], 1));
    }
  });
}

void transpose_tile(const WeightTile<float>& from, WeightTile<float>& to) {
  for (int row = 0; row < block_size; row += 8) {
    for (int column = 0; column < panel_width; column += 4) {
      __m256i v[4];
      for (int i = 0; i < 4; ++i) {
        v[i] = _mm256_set_m128i(load<__m128i>(from.values[row + i + 4] + column),
                                load<__m128i>(from.values[row + i] + column));
      }
      transpose_words(v);
      for (int i = 0; i < 4; ++i) store(to.values[column + i] + row, v[i]);
    }
  }
}

void transpose_tile(const WeightTile<double>& from, WeightTile<double>& to) {
  for (int row = 0; row < block_size; row += 4) {
    for (int column = 0; column < panel_width; column += 2) {
      __m256d v[2];
      for (int i = 0; i < 2; ++i) {
        v[i] = _mm256_set_m128d(load<__m128d>(from.values[row + i + 2] + column),
                                load<__m128d>(from.values[row + i] + column));
      }
      store(to.values[column] + row, _mm256_unpacklo_pd(v[0], v[1]));
      store(to.values[column + 1] + row, _mm256_unpackhi_pd(v[0], v[1]));
    }
  }
}

// Each 64 bytes hold blocks g and g + 4; in them, a word holds rows r and r + 16 of both.
void gather_aiter_scales(const std::uint8_t* tile, std::uint8_t* panel) {
  const __m256i by_byte = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
  const __m256i by_row = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  for (int g = 0; g < 4; ++g) {
    const __m256i first = _mm256_shuffle_epi8(load<__m256i>(tile + 64 * g), by_byte);
    const __m256i second = _mm256_shuffle_epi8(load<__m256i>(tile + 64 * g + 32), by_byte);
    const __m256i low = _mm256_unpacklo_epi32(first, second);
    const __m256i high = _mm256_unpackhi_epi32(first, second);
    store(panel + g * panel_width, _mm256_permutevar8x32_epi32(low, by_row));
    store(panel + (g + 4) * panel_width, _mm256_permutevar8x32_epi32(high, by_row));
  }
}

// Each half transposes 16 rows by 8 blocks.
void gather_row_major_scales(const std::uint8_t* first, Index pitch, std::uint8_t* panel) {
  const auto row = [=](int r) { return load<long long>(first + r * pitch); };
  __m256i v[8];
  for (int i = 0; i < 8; ++i) {
    v[i] = _mm256_setr_epi64x(row(2 * i), row(2 * i + 1), row(2 * i + 16), row(2 * i + 17));
  }
  for (int row_bit = 0; row_bit < 4; ++row_bit) interleave_bytes(v);
  for (int block = 0; block < scale_tile_blocks; ++block) {
    store(panel + block * panel_width, v[block]);
  }
}

}  // namespace MXKernels::detail::x86
