#include "global_memory.hpp"

#include <algorithm>
#include <cstring>
#include <span>

namespace MXKernels::simulator {
namespace {

Index offset_in(const Region& region, u64 address) {
  return static_cast<Index>(address - reinterpret_cast<u64>(region.bytes.data));
}

// The gaps between a strided operand's rows are not part of it.
bool contains(const Region& region, u64 address, int size) {
  const auto& [data, run_bytes, inner, outer] = region.bytes;
  Index offset = offset_in(region, address);
  if (offset < 0) return false;
  for (const auto& [count, step] : {outer, inner}) {
    if (count > 1) offset -= std::min(offset / step, count - 1) * step;
  }
  return offset + size <= run_bytes;
}

u8* host_bytes(const Region& region, u64 address) {
  return static_cast<u8*>(const_cast<void*>(region.bytes.data)) + offset_in(region, address);
}

}  // namespace

GlobalMemory::GlobalMemory(std::vector<Region> regions, const Progress& progress)
    : regions_(std::move(regions)), progress_(progress) {}

void GlobalMemory::start_launch() {
  first_workgroup_of_launch_ = workgroup_ + 1;
  bytes_read_.assign(regions_.size(), 0);
  non_temporal_bytes_ = bytes_read_;
}

void GlobalMemory::start_workgroup() {
  ++workgroup_;
  first_store_of_workgroup_ = stores_.size();
  observed_ = acquired_ = 0;
}

std::size_t GlobalMemory::region_of(u64 address, int size) {
  if ((address & (size - 1)) != 0)
    fail(Rule::unsupported, "a misaligned access of ", size, " bytes");
  if (!regions_.empty() && contains(regions_[last_region_], address, size)) return last_region_;
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    if (contains(regions_[i], address, size)) return last_region_ = i;
  }
  std::string offsets;
  for (const Region& region : regions_) {
    offsets += "; byte " + std::to_string(offset_in(region, address)) + " of " + region.name +
               ", which spans " + std::to_string(region.bytes.span());
  }
  fail(Rule::out_of_bounds, "an access lies in no buffer", offsets);
}

GlobalMemory::Byte& GlobalMemory::history(u64 address) {
  if (last_page_ == nullptr || last_page_number_ != address / page_size) {
    last_page_number_ = address / page_size;
    std::unique_ptr<Page>& page = pages_[last_page_number_];
    if (!page) page = std::make_unique<Page>();
    last_page_ = page.get();
  }
  return (*last_page_)[address % page_size];
}

bool GlobalMemory::is_concurrent(u32 workgroup) const {
  return workgroup >= first_workgroup_of_launch_ && workgroup != workgroup_;
}

void GlobalMemory::check_visible(const Byte& byte, u32 horizon, const Region& region) const {
  const Store& store = stores_[byte.store];
  if (!is_concurrent(store.workgroup) || region.is_unspecified) return;
  if (store.released == 0) {
    fail(Rule::workgroup_race, "another workgroup wrote ", region.name, " and did not release it");
  }
  if (store.released > horizon) {
    fail(Rule::workgroup_race, "another workgroup wrote ", region.name,
         ", and this one did not acquire it");
  }
}

bool GlobalMemory::load(u64 address, int size, Policy policy, u32& value) {
  const std::size_t number = region_of(address, size);
  const Region& region = regions_[number];
  bytes_read_[number] += size;
  if (policy.is_non_temporal) non_temporal_bytes_[number] += size;
  value = 0;
  const u8* from = host_bytes(region, address);
  size == 4 ? std::memcpy(&value, from, 4) : std::memcpy(&value, from, size);
  if (region.role == Region::Role::input) return false;

  // A register's poison covers its whole word. A word of scales may be part padding, so one that
  // is written in part counts as defined; its other bytes are the 0xFF that the tests fill in.
  bool is_written = region.role == Region::Role::output;
  bool is_poison = false;
  for (Byte& byte : std::span(&history(address), size)) {
    check_visible(byte, policy.bypasses_caches ? observed_ : acquired_, region);
    if (byte.reader < first_workgroup_of_launch_) byte.reader = workgroup_;
    is_written |= byte.store != 0;
    is_poison |= byte.is_poison != 0;
  }
  return is_poison || !is_written;
}

void GlobalMemory::begin_store(const Access& access, bool writes_through) {
  stores_.push_back({.workgroup = workgroup_, .access = access});
  if (writes_through) stores_.back().write_back = access;
}

void GlobalMemory::store(u64 address, int size, u32 value, bool is_poison) {
  const Region& region = regions_[region_of(address, size)];
  if (region.role == Region::Role::input) fail(Rule::out_of_bounds, "a store to ", region.name);
  if (is_poison && region.role == Region::Role::output && !region.is_unspecified) {
    fail(Rule::poison, "poison reaches byte ", offset_in(region, address), " of ", region.name);
  }
  for (Byte& byte : std::span(&history(address), size)) {
    check_visible(byte, acquired_, region);
    if (is_concurrent(byte.reader) && acquired_ == 0 && !region.is_unspecified) {
      fail(Rule::workgroup_race, "another workgroup reads what this one writes to ", region.name);
    }
    byte.store = stores_.size() - 1;
    byte.is_poison = is_poison ? 1 : 0;
  }
  std::memcpy(host_bytes(region, address), &value, size);
}

void GlobalMemory::written_by_host(const detail::Footprint& bytes) {
  stores_.emplace_back();
  for (Index i = 0; i < bytes.span(); ++i) {
    history(reinterpret_cast<u64>(bytes.data) + i) = {.store =
                                                          static_cast<u32>(stores_.size() - 1)};
  }
}

void GlobalMemory::write_back(const Access& access) {
  for (Store& store : std::span(stores_).subspan(first_store_of_workgroup_)) {
    const bool comes_before =
        store.access.wave == access.wave || progress_.is_done(store.access, access.wave);
    if (comes_before && !store.write_back) store.write_back = access;
  }
}

void GlobalMemory::begin_atomic(int wave) {
  observed_ = ++atomics_;
  for (Store& store : std::span(stores_).subspan(first_store_of_workgroup_)) {
    if (store.released == 0 && store.write_back && progress_.is_done(*store.write_back, wave)) {
      store.released = atomics_;
    }
  }
}

u32 GlobalMemory::atomic_add(u64 address, u32 value) {
  const Region& region = regions_[region_of(address, 4)];
  if (region.role == Region::Role::input) fail(Rule::out_of_bounds, "an atomic on ", region.name);
  const Byte& byte = history(address);
  if (byte.store == 0 ? region.role == Region::Role::scratch : byte.is_poison != 0) {
    fail(Rule::poison, "an atomic on a word of ", region.name, " that holds anything");
  }
  check_visible(byte, observed_, region);
  u32 old = 0;
  std::memcpy(&old, host_bytes(region, address), 4);
  value += old;
  std::memcpy(host_bytes(region, address), &value, 4);
  return old;
}

}  // namespace MXKernels::simulator
