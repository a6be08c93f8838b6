#pragma once

#include <cstdint>
#include <memory>

#include "core/footprint.hpp"

namespace MXKernels::test {

using namespace detail;

// Host memory for one operand, with an inaccessible page at most 15 bytes after it. All that lies
// round the operand is 0xFF, which is NaN in every type, but for the gaps of a huge stride.
class Buffer {
 public:
  Buffer() = default;
  // `bytes.data` is ignored. The operand starts `misalignment` bytes after a multiple of 16.
  Buffer(Footprint bytes, Index misalignment);

  std::uint8_t* data() const { return data_; }

  bool only_the_operand_was_written() const;

 private:
  std::shared_ptr<void> mapping_;
  std::uint8_t* data_ = nullptr;
  std::uint8_t* begin_ = nullptr;
  std::uint8_t* end_ = nullptr;
  Footprint bytes_;
};

// Calls visit(offset) for the start of each run.
template <class Visitor>
void for_each_run(const Footprint& bytes, const Visitor& visit) {
  if (bytes.run_bytes == 0) return;
  for (Index i = 0; i < bytes.outer.count; ++i) {
    for (Index j = 0; j < bytes.inner.count; ++j) {
      visit(i * bytes.outer.step + j * bytes.inner.step);
    }
  }
}

// Whether the gaps are too large to fill or to copy.
inline bool is_sparse(const Footprint& bytes) {
  return bytes.outer.step - bytes.run_bytes > (Index{1} << 21);
}

}  // namespace MXKernels::test
