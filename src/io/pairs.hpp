// Finds quantised matrices among tensors. A matrix is a pair of them, elements and scales, unless
// its scales lie among its elements.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "MXKernels/format/formats.hpp"
#include "catalog.hpp"

namespace MXKernels::detail::files {

enum class Packing : std::uint8_t {
  stream,         // as in a row-major Matrix
  byte_per_code,  // torchao's codes of 6 bits
  inline_scale,   // Quark's `mx` type: a signed exponent, and then the block's codes
};

struct Pair {
  enum class Verdict : std::uint8_t {
    matrix,
    other,     // an ordinary tensor
    foreign,   // quantised, but not in MX blocks that we can read
    unscaled,  // a weight whose bytes could be MXFP4's, without scales
    faulty,    // meant as blocks of 4 or 6 bits, but not to be loaded
  };

  Verdict verdict = Verdict::other;
  Format format = Format::mxfp4;
  Packing packing = Packing::stream;
  bool has_swizzled_scales = false;  // in cuBLAS's tiles of 128 rows by 4 blocks
  bool is_declared_foreign = false;  // so its tensors may not mean what they seem to
  const char* convention = "";
  std::string cause;  // the reason for any verdict but `matrix`
  std::string name;   // the name that the matrix would have if it were not quantised
  std::string elements;
  std::string scales;  // empty if there is no such tensor
  Index groups = 1;    // the product of the extents before N
  Index rows = 0;      // of all groups
  Index cols = 0;
  Index rows_per_scale = 1;
};

// Returns all pairs but those with the verdict `other`.
std::vector<Pair> find_pairs(const Catalog& catalog);

// Finds a matrix by its own name or that of its elements. Throws unless it has that format.
Pair find_matrix(const Catalog& catalog, const std::string& name, Format format);

// The bytes that a block takes among the pair's elements.
Index stored_block_bytes(Format format, Packing packing);

// An error's text, with the file, the tensor and the cause.
std::string complaint(const Catalog& catalog, const Pair& pair);

}  // namespace MXKernels::detail::files
