// Kernels from a listing: what llvm-objdump prints of a code object's .rodata and .text, and
// llvm-readelf of its notes. cmake/AmdListing.cmake makes one.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "instruction.hpp"

namespace MXKernels::simulator {

struct KernelCode {
  std::string name;
  std::vector<Instruction> instructions;
  // The descriptor's fields without ".amdhsa_", and the numbers of the metadata without ".".
  std::map<std::string, Index, std::less<>> properties;
  std::size_t preloaded_entry =
      0;  // the instruction at which a wave with preloaded arguments starts

  Index property(std::string_view key) const;  // 0 if absent
  Index preloaded_words() const { return property("user_sgpr_kernarg_preload_length"); }
};

// Assembly text, with branches to labels or, in a listing, to addresses.
std::vector<Instruction> decode_all(std::string_view text);

class CodeObject {
 public:
  explicit CodeObject(const std::string& listing_path);

  // Without namespaces or parameters, like tile_gemm<3>.
  std::vector<std::string> kernel_names() const;

  // Decodes the kernel on first use.
  const KernelCode& kernel(const std::string& name);

 private:
  struct Entry {
    KernelCode code;
    std::string text;
  };

  std::map<std::string, Entry> kernels_;
};

}  // namespace MXKernels::simulator
