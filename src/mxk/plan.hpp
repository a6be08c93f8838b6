// What `mxk quantize` will do with each tensor. It follows from the headers alone.
#pragma once

#include <string>
#include <vector>

#include "io/catalog.hpp"

namespace MXKernels::detail::mxk {

struct Step {
  std::string name;
  const files::Tensor* from;
  std::string why_copied;  // empty if it is quantised

  bool quantizes() const { return why_copied.empty(); }
};

struct Plan {
  std::vector<Step> steps;  // by name
  files::Header output;
  std::vector<std::string> unmatched_patterns;
};

// Throws for a faulty pair, unless a pattern excludes it.
Plan make_plan(const files::Catalog& input, Format format, const std::vector<std::string>& exclude);

}  // namespace MXKernels::detail::mxk
