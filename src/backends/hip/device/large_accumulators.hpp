// The large kernel's accumulators, which may fill the AGPRs. With the MFMA's builtin the compiler
// picks a new register for each result, and with none to spare it spills. In assembly they stay
// put, but the wait states fall to the caller, who must place s_nop() wherever too few other
// instructions lie between an MFMA and another use of its registers. The simulator checks them all.
#pragma once

#include "wave.hpp"

namespace MXKernels::detail::hip {

// One operand of an MFMA. Byte `ScaleByte` of `scales` is the scale of the lane's block.
template <class Codes, int ScaleByte>
struct ScaledFragment {
  Codes codes;
  u32 scales;
};

enum class RegisterFile : std::uint8_t { agpr, vgpr };

// As mfma_scale, but in place.
template <RegisterFile File, class BCodes, int BByte, class ACodes, int AByte>
MXKERNELS_DEVICE void mfma_scale_in_place([[maybe_unused]] ScaledFragment<BCodes, BByte> b,
                                          [[maybe_unused]] ScaledFragment<ACodes, AByte> a,
                                          [[maybe_unused]] f32x4& accumulator) {
#if defined(__gfx950__)
// A constraint has to be a literal.
#define MXKERNELS_MFMA(constraint)                                                                \
  asm volatile(                                                                                   \
      "v_mfma_scale_f32_16x16x128_f8f6f4 %0, %1, %2, %0, %3, %4 "                                 \
      "op_sel:[%5,%6,0] op_sel_hi:[%7,%8,0] cbsz:4 blgp:4"                                        \
      : constraint(accumulator)                                                                   \
      : "v"(b.codes), "v"(a.codes), "v"(b.scales), "v"(a.scales), "n"(BByte % 2), "n"(AByte % 2), \
        "n"(BByte / 2), "n"(AByte / 2))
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
// Reads with different tags are never merged.
template <int Tag>
MXKERNELS_DEVICE f32x4 v_accvgpr_read([[maybe_unused]] f32x4 accumulator) {
  f32x4 values;
#if defined(__gfx950__)
  for (int i = 0; i < 4; ++i) {
    float value;
    asm volatile("v_accvgpr_read_b32 %0, %1 ; %2" : "=v"(value) : "a"(accumulator[i]), "n"(Tag));
    values[i] = value;
  }
#endif
  return values;
}

// Copies a row that is known only at run time. Registers cannot be indexed, so this is a binary
// search by branches.
template <int First, int End, int Rows, int Cols>
MXKERNELS_DEVICE void read_agpr_row(const f32x4 (&accumulators)[Rows][Cols], int row,
                                    f32x4 (&to)[Cols]) {
  constexpr int middle = (First + End) / 2;
  if constexpr (middle == First) {
    unrolled<Cols>([&](auto col) { to[col] = v_accvgpr_read<First>(accumulators[First][col]); });
  } else if (row < middle) {
    read_agpr_row<First, middle>(accumulators, row, to);
  } else {
    read_agpr_row<middle, End>(accumulators, row, to);
  }
}

}  // namespace MXKernels::detail::hip
