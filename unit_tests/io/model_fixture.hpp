// Hugging Face folders for the tests of `mxk convert`.
#pragma once

#include "reference_blocks.hpp"
#include "tool_run.hpp"

namespace MXKernels::test {

// A tensor's values in row-major order. Its rows and columns are its last two extents.
struct Dense {
  detail::files::Shape shape;
  std::vector<float> values;

  // Values that BF16 and F16 both hold exactly. Each call gives others.
  static Dense random(const detail::files::Shape& shape);

  Stored stored(const std::string& name, const std::string& dtype = "BF16") const;
  Dense transposed() const;
  // The first is counted through all groups.
  Dense rows(detail::Index first, detail::Index count) const;
  // Quantised along the last extent, and decoded.
  Dense quantised(detail::Format format = detail::Format::mxfp4,
                  ScaleRule rule = ScaleRule::even) const;
};

class Convert : public Tool {
 protected:
  // Makes the folder `in` anew, and removes `out` and `back`.
  void put_model(const std::string& config, const std::vector<Stored>& tensors) const;
  // From `in` to a new `out`.
  Outcome convert(std::vector<std::string> options = {}, const Conditions& conditions = {}) const;
  // From `out` to a new `back`, with --format bf16.
  Outcome convert_back() const;

  // `out` holds these values' blocks along their last extent.
  void expect_matrix(const std::string& name, const Dense& values,
                     detail::Format format = detail::Format::mxfp4,
                     ScaleRule rule = ScaleRule::even, int hadamard = 0) const;
  void expect_tensor(const std::string& folder, const Stored& tensor) const;
  // `out`'s config.json, without white space.
  std::string config() const;
};

}  // namespace MXKernels::test
