#include "buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <new>

namespace MXKernels::test {

Buffer::Buffer(Footprint bytes, Index misalignment) : bytes_(bytes) {
  const Index page = sysconf(_SC_PAGESIZE);
  const Index used = round_up(misalignment + bytes.span(), 16);
  const Index open = round_up(used, page);
  const auto length = static_cast<std::size_t>(open + 2 * page);
  void* base = mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED) throw std::bad_alloc();
  mapping_ = std::shared_ptr<void>(base, [length](void* start) { munmap(start, length); });

  begin_ = static_cast<std::uint8_t*>(base) + page;
  end_ = begin_ + open;
  data_ = end_ - used + misalignment;
  if (open > 0 && mprotect(begin_, open, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  if (is_sparse(bytes)) {
    for_each_run(bytes, [&](Index run) { std::memset(data_ + run, 0xFF, bytes.run_bytes); });
  } else {
    std::memset(begin_, 0xFF, open);
  }
}

bool Buffer::only_the_operand_was_written() const {
  if (is_sparse(bytes_)) return true;
  bool clean = true;
  const std::uint8_t* gap = begin_;
  const auto check_gap_until = [&](const std::uint8_t* end) {
    clean = clean && std::all_of(gap, end, [](std::uint8_t byte) { return byte == 0xFF; });
  };
  for_each_run(bytes_, [&](Index run) {
    check_gap_until(data_ + run);
    gap = data_ + run + bytes_.run_bytes;
  });
  check_gap_until(end_);
  return clean;
}

}  // namespace MXKernels::test
