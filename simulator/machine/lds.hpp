// A workgroup's LDS, which fails an access that races with another.
#pragma once

#include <span>
#include <vector>

#include "progress.hpp"

namespace MXKernels::simulator {

class Lds {
 public:
  explicit Lds(const Progress& progress) : progress_(progress) {}

  // All of it is then poison.
  void reset(Index bytes, int waves);

  // `size` bytes at each active lane's address, to or from a register for each word.
  void read(const Access& access, const Vector& addresses, Mask active, int size,
            std::span<Vector> data);
  void write(const Access& access, const Vector& addresses, Mask active, int size,
             std::span<const Vector> data);

 private:
  void check_range(u32 address, int size) const;
  void check_after_write(u32 stamp, const Access& access, u32 address) const;
  void check_after_reads(const Access& access, u32 address) const;
  // Checks the order too.
  bool is_defined_after_writes(const Access& access, u32 address, int size) const;

  const Progress& progress_;
  int waves_ = 0;
  std::vector<u32> words_;
  std::vector<u32> stamps_;  // for each byte, the last write
  std::vector<u32> reads_;   // for each word and wave, the number of the last read
};

// The cycles that an instruction takes beyond the least, with `size` bytes at each active address.
int bank_conflicts(Architecture architecture, bool is_read, int size, const Vector& addresses,
                   Mask active);

}  // namespace MXKernels::simulator
