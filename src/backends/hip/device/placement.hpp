// Ways to say where an instruction goes, when the compiler's choice would cost a wait or a spill.
#pragma once

#include "wave.hpp"

namespace MXKernels::detail::hip {

// The compiler moves no instruction across this point.
MXKERNELS_DEVICE void sched_barrier() { __builtin_amdgcn_sched_barrier(0); }

// Between two sched_barriers, one instruction of each kind named comes first, in the calls' order.
enum class Scheduled : std::uint16_t { scalar = 0x4, lds_read = 0x100 };
template <Scheduled Kind>
MXKERNELS_DEVICE void sched_group_barrier() {
  __builtin_amdgcn_sched_group_barrier(static_cast<int>(Kind), 1, 0);
}

// What follows from the result is computed after this point, and in this branch. Copies with
// different tags are never merged.
template <int Tag = 0, class Value>
MXKERNELS_DEVICE Value used_from_here(Value value) {
  asm volatile("; %1" : "+v"(value) : "n"(Tag));
  return value;
}

// Every float that a record holds passes through this on its way into a vector. ROCm's optimiser
// would widen its load to cover its neighbours, and the record would then stay in scratch.
MXKERNELS_DEVICE float as_uniform(float value) {
  asm("" : "+s"(value));
  return value;
}

// `sched_barrier` holds only what is already before it, and an MFMA may drift to the end of its
// block.
template <class Value>
MXKERNELS_DEVICE void computed_by_here(Value value) {
  asm volatile("" : : "v"(value));
}

// Part of the arguments, loaded by this point. The compiler would load it after the last branch
// before its use, and that may be another trip to memory.
template <class Record>
MXKERNELS_DEVICE Record loaded_by_here(const Record& record) {
  struct Words {
    u32 at[sizeof(Record) / 4];
  };
  const auto words = bit_cast<Words>(record);
#pragma unroll
  for (const u32 word : words.at) asm volatile("" : : "s"(word));
  return record;
}

// The arguments' record at `output_offset`, loaded no sooner than this point. The compiler would
// hold it in scalar registers through the main loop, which has none to spare.
template <class Record>
MXKERNELS_DEVICE const Record& loaded_from_here() {
  using Constant = __attribute__((address_space(4))) const Record*;
  auto record = (Constant)__builtin_amdgcn_kernarg_segment_ptr();
  asm volatile("" : "+s"(record));
  return *(const Record*)((const char*)record + output_offset);
}

// For a pointer in such a record. Before version 22, clang allows for its pointing into LDS.
template <class Void>
MXKERNELS_DEVICE Void* in_global_memory(Void* pointer) {
  auto global = (__attribute__((address_space(1))) Void*)pointer;
  asm("" : "+s"(global));
  return (Void*)global;
}

}  // namespace MXKernels::detail::hip
