#include "vectors.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "format/dense.hpp"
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
  const std::filesystem::path path = folder() / (stem + ".safetensors");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open " + path.string());
  file.exceptions(std::ios::failbit);

  std::int64_t header_bytes = 0;
  file.read(reinterpret_cast<char*>(&header_bytes), sizeof header_bytes);
  std::string text(header_bytes, ' ');
  file.read(text.data(), header_bytes);

  const auto header = nlohmann::json::parse(text);
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    const auto [begin, end] = entry.at("data_offsets").get<std::pair<Index, Index>>();
    Tensor& tensor = tensors_[name];
    entry.at("dtype").get_to(tensor.dtype);
    entry.at("shape").get_to(tensor.shape);
    tensor.bytes.resize(end - begin);
    file.seekg(8 + header_bytes + begin);
    file.read(reinterpret_cast<char*>(tensor.bytes.data()), end - begin);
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
