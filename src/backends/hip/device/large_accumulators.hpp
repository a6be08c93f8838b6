// The large kernel's accumulators, which may fill the AGPRs. With the MFMA's builtin the compiler
// picks a new register for each result, and with none to spare it spills. In assembly they stay
// put, but the wait states fall to the caller, who must place s_nop() wherever too few other
// instructions lie between an MFMA and another use of its registers. The simulator checks them all.
#pragma once

#include "mfma.hpp"

namespace MXKernels::detail::hip {

enum class RegisterFile : std::uint8_t { agpr, vgpr };

// One operand of an MFMA. Byte `ScaleByte` of `scales` is the scale of the lane's block.
template <Format F, int ScaleByte>
struct ScaledFragment {
  CodeWords<F> codes;
  u32 scales;
};

// As mfma_scale, but in place.
template <RegisterFile File, Format BFormat, int BByte, Format AFormat, int AByte>
MXKERNELS_DEVICE void mfma_scale_in_place([[maybe_unused]] ScaledFragment<BFormat, BByte> b,
                                          [[maybe_unused]] ScaledFragment<AFormat, AByte> a,
                                          [[maybe_unused]] f32x4& accumulator) {
#if defined(__gfx950__)
// A constraint has to be a literal.
#define MXKERNELS_MFMA(constraint)                                                                \
  asm volatile(                                                                                   \
      "v_mfma_scale_f32_16x16x128_f8f6f4 %0, %1, %2, %0, %3, %4 "                                 \
      "op_sel:[%5,%6,0] op_sel_hi:[%7,%8,0] cbsz:%9 blgp:%10"                                     \
      : constraint(accumulator)                                                                   \
      : "v"(b.codes), "v"(a.codes), "v"(b.scales), "v"(a.scales), "n"(BByte % 2), "n"(AByte % 2), \
        "n"(BByte / 2), "n"(AByte / 2), "n"(mfma_code(BFormat)), "n"(mfma_code(AFormat)))
  // NOLINTNEXTLINE(bugprone-branch-clone): the constraints differ
  if constexpr (File == RegisterFile::agpr) {
    MXKERNELS_MFMA("+a");
  } else {
    MXKERNELS_MFMA("+v");
  }
#undef MXKERNELS_MFMA
#endif
}

// Between a vector instruction and an MFMA that reads its result.
inline constexpr int wait_states_before_mfma = 2;

// The value is in that file of registers at this point.
template <RegisterFile File, class Value>
MXKERNELS_DEVICE void pin([[maybe_unused]] Value& value) {
#if defined(__gfx950__)
  // NOLINTNEXTLINE(bugprone-branch-clone): the constraints differ
  if constexpr (File == RegisterFile::agpr) {
    asm volatile("" : "+a"(value));
  } else {
    asm volatile("" : "+v"(value));
  }
#endif
}

// Idles after whatever made `values`, and before whatever uses them next.
template <int WaitStates, RegisterFile File, class Value, int Count>
MXKERNELS_DEVICE void s_nop(Value (&values)[Count]) {
  unrolled<Count>([&](auto i) { pin<File>(values[i]); });
  asm volatile("s_nop %0" : : "n"(WaitStates - 1));
  unrolled<Count>([&](auto i) { pin<File>(values[i]); });
}

// Left to itself, the compiler would copy all the accumulators out of the AGPRs at once, and spill.
MXKERNELS_DEVICE f32x4 v_accvgpr_read([[maybe_unused]] f32x4 accumulator) {
  f32x4 values = {};
#if defined(__gfx950__)
  for (int i = 0; i < 4; ++i) {
    float value;
    asm volatile("v_accvgpr_read_b32 %0, %1" : "=v"(value) : "a"(accumulator[i]));
    values[i] = value;
  }
#endif
  return values;
}

// The way out of the AGPRs within a loop. v_accvgpr_read names single registers, which ROCm 7.0
// copies ahead of the loop. Writes with different tags are never merged.
template <int Tag>
MXKERNELS_DEVICE void ds_write_b128([[maybe_unused]] f32x4 accumulator,
                                    [[maybe_unused]] f32x4& to) {
#if defined(__gfx950__)
  asm volatile("ds_write_b128 %0, %1 ; %2"
               :
               : "v"((LdsPointer)&to), "a"(accumulator), "n"(Tag)
               : "memory");
#endif
}

// Writes a row that is known only at run time to LDS. Registers cannot be indexed, so this is a
// binary search by branches.
template <int First, int End, int Rows, int Cols>
MXKERNELS_DEVICE void write_row_to_lds(const f32x4 (&accumulators)[Rows][Cols], int row,
                                       f32x4 (&to)[Cols][wave_size]) {
  constexpr int middle = (First + End) / 2;
  if constexpr (middle == First) {
    unrolled<Cols>(
        [&](auto col) { ds_write_b128<First>(accumulators[First][col], to[col][lane()]); });
  } else if (row < middle) {
    write_row_to_lds<First, middle>(accumulators, row, to);
  } else {
    write_row_to_lds<middle, End>(accumulators, row, to);
  }
}

}  // namespace MXKernels::detail::hip
