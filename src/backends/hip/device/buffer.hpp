// Global memory through buffer instructions, which let a lane opt out without a branch.
#pragma once

#include "wave.hpp"

namespace MXKernels::detail::hip {

// Clang has a builtin for this only from version 21.
__attribute__((device)) void buffer_load_to_lds(
    __amdgpu_buffer_rsrc_t resource, LdsPointer to, int bytes, u32 offset, u32 shared,
    int immediate, int cache_bits) asm("llvm.amdgcn.raw.ptr.buffer.load.lds");

// An instruction's cache bits. What is loaded non-temporally is the first to leave the caches.
enum class Cache : std::uint8_t { normal = 0, non_temporal = 2 };

// An address is the base, plus the lane's offset, plus an offset that the whole wave shares.
// Sources disagree on whether the range check sees the shared one. So the range is always the same
// 2 GiB, real accesses stay inside it by either reading, and a lane that must not touch memory
// takes an offset outside it by either reading: it loads zeros and stores nothing.
class Buffer {
 public:
  MXKERNELS_DEVICE explicit Buffer(const void* base) : resource_(descriptor(base)) {}

  // Skips the access unless index < count. The sign of their difference does that without a lane
  // mask, of which a loop would keep more than the scalar registers hold.
  MXKERNELS_DEVICE static u32 if_below(int index, int count, u32 offset) {
    return offset | (static_cast<u32>(count - 1 - index) & offset_limit);
  }

  MXKERNELS_DEVICE std::uint8_t load_b8(u32 offset, u32 shared) const {
    return __builtin_amdgcn_raw_buffer_load_b8(resource_, offset, shared, 0);
  }
  MXKERNELS_DEVICE std::uint16_t load_b16(u32 offset, u32 shared) const {
    return __builtin_amdgcn_raw_buffer_load_b16(resource_, offset, shared, 0);
  }
  MXKERNELS_DEVICE u32 load_b32(u32 offset, u32 shared) const {
    return __builtin_amdgcn_raw_buffer_load_b32(resource_, offset, shared, 0);
  }
  template <Cache Policy = Cache::normal>
  MXKERNELS_DEVICE u32x2 load_b64(u32 offset, u32 shared) const {
    return __builtin_amdgcn_raw_buffer_load_b64(resource_, offset, shared,
                                                static_cast<int>(Policy));
  }
  template <Cache Policy = Cache::normal>
  MXKERNELS_DEVICE u32x4 load_b128(u32 offset, u32 shared) const {
    return __builtin_amdgcn_raw_buffer_load_b128(resource_, offset, shared,
                                                 static_cast<int>(Policy));
  }

  // Lane l's data goes to lds[l], without passing through a register.
  template <class T>
  MXKERNELS_DEVICE void load_to_lds(T* lds, u32 offset, u32 shared) const {
    buffer_load_to_lds(resource_, (LdsPointer)lds, sizeof(T), offset, shared, 0, 0);
  }

  MXKERNELS_DEVICE void store(std::uint8_t value, u32 offset, u32 shared) const {
    __builtin_amdgcn_raw_buffer_store_b8(value, resource_, offset, shared, 0);
  }
  MXKERNELS_DEVICE void store(u32 value, u32 offset, u32 shared) const {
    __builtin_amdgcn_raw_buffer_store_b32(value, resource_, offset, shared, 0);
  }
  MXKERNELS_DEVICE void store(u32x2 value, u32 offset, u32 shared) const {
    __builtin_amdgcn_raw_buffer_store_b64(value, resource_, offset, shared, 0);
  }
  // The compiler guards a 16-byte store's registers against an early overwrite only if the store
  // has no shared offset, so this takes none.
  MXKERNELS_DEVICE void store(u32x4 value, u32 offset) const {
    __builtin_amdgcn_raw_buffer_store_b128(value, resource_, offset, 0, 0);
  }

 private:
  // Made here and now, from words of its own. The compiler would share the constants between
  // descriptors, and copy them back in at every use.
  MXKERNELS_DEVICE static __amdgpu_buffer_rsrc_t descriptor(const void* base) {
    u32 range = offset_limit;
    u32 raw_dwords = 0x00020000;
    asm volatile("" : "+s"(range), "+s"(raw_dwords) : "s"(base));
    return __builtin_amdgcn_make_buffer_rsrc(const_cast<void*>(base), 0, range, raw_dwords);
  }

  __amdgpu_buffer_rsrc_t resource_;
};

}  // namespace MXKernels::detail::hip
