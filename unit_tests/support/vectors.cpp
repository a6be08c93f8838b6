#include "vectors.hpp"

#include <cstdlib>
#include <filesystem>

#include "MXKernels/format/dense.hpp"
#include "MXKernels/io/checkpoint.hpp"
#include "vectors_folder.hpp"

namespace MXKernels::test {
namespace {

std::filesystem::path folder() {
  const char* from_environment = std::getenv("MXKERNELS_VECTORS");
  return from_environment != nullptr ? from_environment : configured_vectors_folder;
}

}  // namespace

bool have_vectors() { return std::filesystem::is_directory(folder()); }

VectorFile::VectorFile(const std::string& stem) {
  const io::Checkpoint file(folder() / (stem + ".safetensors"));
  for (const auto& [name, tensor] : file.tensors()) {
    const auto bytes = file.bytes(name);
    const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
    tensors_[name] = {
        .dtype = tensor.dtype, .shape = tensor.shape, .bytes = {first, first + bytes.size()}};
  }
}

const std::vector<std::uint8_t>& VectorFile::bytes(const std::string& name) const {
  return tensors_.at(name).bytes;
}

Table VectorFile::table(const std::string& name) const {
  const Tensor& tensor = tensors_.at(name);
  const DenseInput dense{.data = tensor.bytes.data(),
                         .type = tensor.dtype == "F64" ? ScalarType::f64 : ScalarType::bf16,
                         .row_stride = tensor.shape.at(1)};
  return {tensor.shape.at(0), tensor.shape.at(1),
          [&](Index row, Index col) { return load_value<double>(dense, row, col); }};
}

BlockTable VectorFile::blocks(const std::string& elements, const std::string& scales) const {
  const Tensor& codes = tensors_.at(elements);
  BlockTable table(codes.shape.at(0), 2 * codes.shape.at(1));
  for (std::size_t i = 0; i < table.blocks.size(); ++i) {
    table.blocks[i].scale = bytes(scales).at(i);
    for (int j = 0; j < block_bytes; ++j) {
      table.blocks[i].codes.put_byte(j, codes.bytes.at(i * block_bytes + j));
    }
  }
  return table;
}

}  // namespace MXKernels::test
