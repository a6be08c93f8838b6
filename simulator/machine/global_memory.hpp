// The caller's buffers, at their host addresses, and the rules for sharing them in one launch.
//
// The chiplets' L2 caches are not coherent. So what one workgroup stores, another may touch only
// after this chain: a write-back (buffer_wbl2 sc1, or the store's own sc1), a wait for it, an
// atomic by the writer, a later atomic by the reader, and an invalidation (buffer_inv sc1, or the
// load's own sc1).
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/footprint.hpp"
#include "progress.hpp"

namespace MXKernels::simulator {

struct Region {
  enum class Role : u8 {
    input,    // never written
    output,   // poison must not reach it
    scratch,  // starts as poison
  };

  std::string name;
  detail::Footprint bytes;
  Role role = Role::input;
  bool is_unspecified = false;  // afterwards, so that races and poison in it do no harm
};

class GlobalMemory {
 public:
  GlobalMemory(std::vector<Region> regions, const Progress& progress);

  const std::vector<Region>& regions() const { return regions_; }

  void start_launch();
  void start_workgroup();

  struct Policy {
    bool bypasses_caches = false;
    bool is_non_temporal = false;
  };

  // One lane's access. `load` returns whether any byte is poison.
  bool load(u64 address, int size, Policy policy, u32& value);
  void store(u64 address, int size, u32 value, bool is_poison);
  u32 atomic_add(u64 address, u32 value);

  // These come once for an instruction, before its lanes' accesses.
  void begin_store(const Access& access, bool writes_through);
  void begin_atomic(int wave);

  // Between launches, the host has filled these contiguous bytes.
  void written_by_host(const detail::Footprint& bytes);

  void write_back(const Access& access);
  void invalidate() { acquired_ = observed_; }

  // Since the launch began, for each region.
  const std::vector<Index>& bytes_read() const { return bytes_read_; }
  const std::vector<Index>& non_temporal_bytes() const { return non_temporal_bytes_; }

 private:
  static constexpr u64 page_size = 4096;

  struct Store {
    u32 workgroup = 0;
    Access access = {};
    std::optional<Access> write_back = {};
    u32 released = 0;  // the number of the atomic that did it, or 0
  };

  // The history of one byte of a region that can be written.
  struct Byte {
    u32 store : 31 = 0;  // into stores_, where 0 is none
    u32 is_poison : 1 = 0;
    u32 reader = 0;  // the launch's first
  };
  using Page = std::array<Byte, page_size>;

  std::size_t region_of(u64 address, int size);
  Byte& history(u64 address);
  bool is_concurrent(u32 workgroup) const;
  void check_visible(const Byte& byte, u32 horizon, const Region& region) const;

  std::vector<Region> regions_;
  const Progress& progress_;
  std::vector<Index> bytes_read_;
  std::vector<Index> non_temporal_bytes_;
  std::size_t last_region_ = 0;
  std::unordered_map<u64, std::unique_ptr<Page>> pages_;
  u64 last_page_number_ = 0;
  Page* last_page_ = nullptr;
  std::vector<Store> stores_{1};

  // Workgroups and atomics are numbered from 1, on through all launches.
  u32 workgroup_ = 0;
  u32 first_workgroup_of_launch_ = 1;
  std::size_t first_store_of_workgroup_ = 1;
  u32 atomics_ = 0;
  u32 observed_ = 0;  // this workgroup's last atomic
  u32 acquired_ = 0;  // its last before an invalidation
};

}  // namespace MXKernels::simulator
