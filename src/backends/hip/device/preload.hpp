// A kernel's first load would wait for its arguments, which take a trip to memory of their own. The
// hardware can instead put the first 14 words (on gfx90a, 10) in scalar registers before a wave
// starts, but the compiler does not preload a struct. So a kernel takes the start of its record as
// seven pairs of words:
//
//     void kernel(u32x2 w0, ..., u32x2 w6, NotPreloaded<Arguments>) {
//       const auto head = preloaded<Head>({w0, ..., w6});
//       const Arguments& arguments = kernel_arguments<Arguments>();
#pragma once

#include "wave.hpp"

namespace MXKernels::detail::hip {

template <class Arguments>
struct NotPreloaded {
  u32x2 words[sizeof(Arguments) / sizeof(u32x2) - preloaded_parameters];
};

template <class Head>
MXKERNELS_DEVICE Head preloaded(const u32x2 (&parameters)[preloaded_parameters]) {
  static_assert(sizeof(Head) <= sizeof(parameters));
  Head head;
  __builtin_memcpy(&head, parameters, sizeof(Head));
  return head;
}

// The whole record, in memory.
template <class Arguments>
MXKERNELS_DEVICE const Arguments& kernel_arguments() {
  return *(const Arguments*)__builtin_amdgcn_kernarg_segment_ptr();
}

}  // namespace MXKernels::detail::hip
