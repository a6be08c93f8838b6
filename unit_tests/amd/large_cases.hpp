// Products in the formats of one of the large kernels.
#pragma once

#include <string>

#include "backends/hip/tables.hpp"
#include "support/gemm_case.hpp"

namespace MXKernels::test {

struct LargeKernel {
  int number = 0;

  const hip::TileVariant& variant() const { return hip::large_variants.at(number); }
  const hip::TileShape& shape() const { return variant().shape; }
  std::string name() const { return hip::RecipeName({hip::Function::large_gemm, number}).c_str(); }

  // K grows by a block where the kernel would decline it. B has `groups` times n rows.
  GemmCase product(Index m, Index n, Index k, Index groups = 1) const {
    if (!hip::large_kernel_takes(variant(), blocks_in(k))) k += block_size;
    return {
        .a = normal_table(m, k, 1),
        .b = quantize_table(normal_table(groups * n, k, 2), ScaleRule::even, variant().b_format),
        .a_format = variant().a_format};
  }
};

inline std::vector<LargeKernel> large_kernels() {
  std::vector<LargeKernel> all(hip::large_variants.size());
  for (int number = 0; LargeKernel& kernel : all) kernel.number = number++;
  return all;
}

inline void PrintTo(const LargeKernel& kernel, std::ostream* out) { *out << kernel.name(); }

}  // namespace MXKernels::test
