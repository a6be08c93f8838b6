// Reads the safetensors files of aiter's outputs. They are not part of the project: their folder is
// named by MXKERNELS_VECTORS, in the environment or else in CMake.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model.hpp"

namespace MXKernels::test {

bool have_vectors();

class VectorFile {
 public:
  explicit VectorFile(const std::string& stem);

  const std::vector<std::uint8_t>& bytes(const std::string& name) const;
  // Of a BF16 or F64 tensor.
  Table table(const std::string& name) const;
  // Of two row-major U8 tensors.
  BlockTable blocks(const std::string& elements, const std::string& scales) const;

 private:
  struct Tensor {
    std::string dtype;
    std::vector<Index> shape;
    std::vector<std::uint8_t> bytes;
  };
  std::map<std::string, Tensor> tensors_;
};

}  // namespace MXKernels::test
