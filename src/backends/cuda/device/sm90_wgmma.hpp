// The warpgroup matrix instruction: d[64, block_m] += weights[64, 16] * tile[block_m, 16]^T, with
// bf16 weights in registers and the tile of A in shared memory. Of a warp's 16 rows, lane 4g + t
// holds
//
//   weights  x: row g, k = 2t, 2t + 1        z: row g, k = 2t + 8, 2t + 9
//            y: row g + 8, the same k        w: row g + 8, the same k
//   d        [4j + 2h + e]: row g + 8h of the weights, row 8j + 2t + e of A
//
// The kernels put rows 2g and 2g + 1 of B in those two places, so a lane holds neighbours in C. The
// FP8 instruction takes E5M2 weights and an E4M3 tile, with twice as much of K in each word.
#pragma once

#include <cstdint>

#include "backends/cuda/sm90_tiling.hpp"
#include "sm90_ptx.hpp"

namespace MXKernels::detail::cuda {

// The address of a tile, in units of 16 bytes, from the start of the thread block's own shared
// memory.
using TileAddress = Word;

__device__ inline TileAddress tile_address(SharedAddress tile) {
  return warp_uniform(tile / 16 % 0x4000);
}

// Describes lines of 128 bytes with the 128-byte swizzle, 8 in each strip.
__device__ inline std::uint64_t tile_descriptor(TileAddress tile, int strip_stride) {
  constexpr std::uint64_t swizzle = std::uint64_t{1} << 62;
  return swizzle | static_cast<std::uint64_t>(strip_stride / 16) << 32 | tile;
}

__device__ inline void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ inline void wgmma_commit_group() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int Pending>
__device__ inline void wgmma_wait_group() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// The compiler takes wgmma for synchronous. This keeps other accesses to the accumulators from
// moving in among the instructions in flight, so it also follows their initialisation.
template <int Count>
__device__ inline void wait_for_accumulators(float (&accumulators)[Count]) {
  wgmma_wait_group<0>();
#pragma unroll
  for (int i = 0; i < Count; ++i) asm volatile("" : "+f"(accumulators[i])::"memory");
}

enum class MmaType : std::uint8_t { bf16, fp8 };

// PTX names every register, so only macros can share the text among the widths.
// clang-format off
#define MXKERNELS_NAMES_4 "%0,%1,%2,%3"
#define MXKERNELS_NAMES_8 MXKERNELS_NAMES_4 \
  ",%4,%5,%6,%7"
#define MXKERNELS_NAMES_16 MXKERNELS_NAMES_8 \
  ",%8,%9,%10,%11,%12,%13,%14,%15"
#define MXKERNELS_NAMES_32 MXKERNELS_NAMES_16 \
  ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define MXKERNELS_NAMES_48 MXKERNELS_NAMES_32 \
  ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47"
#define MXKERNELS_NAMES_64 MXKERNELS_NAMES_48 \
  ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define MXKERNELS_NAMES_72 MXKERNELS_NAMES_64 \
  ",%64,%65,%66,%67,%68,%69,%70,%71"
#define MXKERNELS_NAMES_80 MXKERNELS_NAMES_72 \
  ",%72,%73,%74,%75,%76,%77,%78,%79"
#define MXKERNELS_NAMES_96 MXKERNELS_NAMES_80 \
  ",%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95"
#define MXKERNELS_NAMES_128 MXKERNELS_NAMES_96 \
  ",%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111" \
  ",%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"

#define MXKERNELS_D_4(i) "+f"(d[i]), "+f"(d[(i) + 1]), "+f"(d[(i) + 2]), "+f"(d[(i) + 3])
#define MXKERNELS_D_8(i) MXKERNELS_D_4(i), MXKERNELS_D_4((i) + 4)
#define MXKERNELS_D_16(i) MXKERNELS_D_8(i), MXKERNELS_D_8((i) + 8)
#define MXKERNELS_D_32(i) MXKERNELS_D_16(i), MXKERNELS_D_16((i) + 16)
#define MXKERNELS_D_48(i) MXKERNELS_D_32(i), MXKERNELS_D_16((i) + 32)
#define MXKERNELS_D_64(i) MXKERNELS_D_32(i), MXKERNELS_D_32((i) + 32)
#define MXKERNELS_D_72(i) MXKERNELS_D_64(i), MXKERNELS_D_8((i) + 64)
#define MXKERNELS_D_80(i) MXKERNELS_D_64(i), MXKERNELS_D_16((i) + 64)
#define MXKERNELS_D_96(i) MXKERNELS_D_64(i), MXKERNELS_D_32((i) + 64)
#define MXKERNELS_D_128(i) MXKERNELS_D_64(i), MXKERNELS_D_64((i) + 64)

#define MXKERNELS_WGMMA_AS(COUNT, SHAPE_AND_TYPES, INPUTS)                                  \
  asm volatile("wgmma.mma_async.sync.aligned." SHAPE_AND_TYPES                              \
               " {" MXKERNELS_NAMES_##COUNT "}, " INPUTS ";"                                \
               : MXKERNELS_D_##COUNT(0)                                                     \
               : "r"(weights.x), "r"(weights.y), "r"(weights.z), "r"(weights.w), "l"(tile))

#define MXKERNELS_DEFINE_WGMMA(COUNT, BLOCK_M, INPUTS)                                      \
  template <MmaType Type>                                                                   \
  __device__ inline void wgmma(float (&d)[COUNT], const uint4& weights, std::uint64_t tile) { \
    if constexpr (Type == MmaType::bf16) {                                                  \
      MXKERNELS_WGMMA_AS(COUNT, "m64n" #BLOCK_M "k16.f32.bf16.bf16", INPUTS ", 1, 1, 1, 0"); \
    } else {                                                                                \
      MXKERNELS_WGMMA_AS(COUNT, "m64n" #BLOCK_M "k32.f32.e5m2.e4m3", INPUTS ", 1, 1, 1");   \
    }                                                                                       \
  }

// NOLINTBEGIN(bugprone-branch-clone): the branches differ in their assembly
MXKERNELS_DEFINE_WGMMA(4, 8, "{%4, %5, %6, %7}, %8")
MXKERNELS_DEFINE_WGMMA(8, 16, "{%8, %9, %10, %11}, %12")
MXKERNELS_DEFINE_WGMMA(16, 32, "{%16, %17, %18, %19}, %20")
MXKERNELS_DEFINE_WGMMA(32, 64, "{%32, %33, %34, %35}, %36")
MXKERNELS_DEFINE_WGMMA(48, 96, "{%48, %49, %50, %51}, %52")
MXKERNELS_DEFINE_WGMMA(64, 128, "{%64, %65, %66, %67}, %68")
MXKERNELS_DEFINE_WGMMA(72, 144, "{%72, %73, %74, %75}, %76")
MXKERNELS_DEFINE_WGMMA(80, 160, "{%80, %81, %82, %83}, %84")
MXKERNELS_DEFINE_WGMMA(96, 192, "{%96, %97, %98, %99}, %100")
MXKERNELS_DEFINE_WGMMA(128, 256, "{%128, %129, %130, %131}, %132")
// NOLINTEND(bugprone-branch-clone)
// clang-format on

}  // namespace MXKernels::detail::cuda
