// Finds quantised matrices among tensors. A matrix is a pair of them: elements and scales.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "MXKernels/format/formats.hpp"
#include "catalog.hpp"

namespace MXKernels::detail::files {

struct Pair {
  enum class Verdict : std::uint8_t {
    matrix,
    other,     // an ordinary tensor, or one quantised in another way
    unscaled,  // a weight whose bytes could be MXFP4's, without scales
    faulty,    // meant as blocks of 4 or 6 bits, but not to be loaded
  };

  Verdict verdict = Verdict::other;
  std::string cause;  // the reason for any verdict but `matrix`
  Format format = Format::mxfp4;
  const char* convention = "";
  std::string name;  // the name that the matrix would have if it were not quantised
  std::string elements;
  std::string scales;
  Index groups = 1;  // the product of the extents before N
  Index rows = 0;    // of all groups
  Index cols = 0;
};

// Returns all pairs but those with the verdict `other`.
std::vector<Pair> find_pairs(const Catalog& catalog);

// Finds a matrix by its own name or that of its elements. Throws unless it has that format.
Pair find_matrix(const Catalog& catalog, const std::string& name, Format format);

std::map<std::string, Format> formats_by_name();

// A format as messages spell it, such as "MXFP4".
std::string title_of(Format format);

// An error's text, with the file, the tensor and the cause.
std::string complaint(const Catalog& catalog, const Pair& pair);

// The name of the matrix whose elements a tensor of this name would be.
std::string matrix_name(const std::string& elements);

// Quark's names, which are the ones that we write.
std::string scales_name(const std::string& name);
void add_pair(Header& header, const std::string& name, Format format, Index rows, Index cols);

}  // namespace MXKernels::detail::files
