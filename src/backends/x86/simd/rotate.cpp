// The Hadamard rotation, with the additions that the contract names and so with its bits.
// Distances 1, 2 and 4 lie inside a vector, and the longer ones between vectors.
#include "MXKernels/format/hadamard.hpp"
#include "kernels.hpp"
#include "vectors.hpp"

namespace MXKernels::detail::x86 {
namespace {

// (a, b) becomes (a + b, a - b). A product with 1 or -1 is exact, so the FMA rounds as those do.
Floats butterflies_in_vector(Floats x) {
  x = _mm256_fmadd_ps(x, Floats{1, -1, 1, -1, 1, -1, 1, -1}, _mm256_permute_ps(x, 0b10'11'00'01));
  x = _mm256_fmadd_ps(x, Floats{1, 1, -1, -1, 1, 1, -1, -1}, _mm256_permute_ps(x, 0b01'00'11'10));
  return _mm256_fmadd_ps(x, Floats{1, 1, 1, 1, -1, -1, -1, -1}, _mm256_permute2f128_ps(x, x, 1));
}

template <int Size>
void rotate_runs(FloatBlock* blocks, int count) {
  constexpr int vectors = Size / 8;
  for (int block = 0; block < count; block += Size / block_size) {
    const auto place = [=](int i) { return blocks[block + i / 4].values + 8 * (i % 4); };
    Floats x[vectors];
#pragma GCC unroll 16
    for (int i = 0; i < vectors; ++i) x[i] = butterflies_in_vector(load<Floats>(place(i)));
#pragma GCC unroll 4
    for (int distance = 1; distance < vectors; distance *= 2) {
#pragma GCC unroll 16
      for (int i = 0; i < vectors; ++i) {
        if ((i & distance) != 0) continue;
        const Floats a = x[i];
        x[i] = a + x[i + distance];
        x[i + distance] = a - x[i + distance];
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < vectors; ++i) store(place(i), x[i] * hadamard_factor(Size));
  }
}

}  // namespace

void rotate_blocks(int size, FloatBlock* blocks, int count) {
  switch (size) {
    case 32:
      return rotate_runs<32>(blocks, count);
    case 64:
      return rotate_runs<64>(blocks, count);
    case 128:
      return rotate_runs<128>(blocks, count);
    default:
      __builtin_trap();  // validation admits no other size
  }
}

}  // namespace MXKernels::detail::x86
