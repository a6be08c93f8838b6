// A program written against release 1, which uses every public name of MXKernels_IO.hpp. It must
// build and pass with every later release. Never edit it: give new names a new file.
#include <MXKernels_IO.hpp>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace mx = MXKernels;

namespace {

using Matrix = mx::Matrix<mx::mxfp4>;

bool holds() {
  const Kokkos::DefaultExecutionSpace exec;
  const std::string path = "api_v1_io.safetensors";
  std::vector<std::byte> blocks(34, std::byte{0x77});
  blocks[0] = blocks[17] = std::byte{127};
  const Kokkos::View<float*> bias("bias", 2);
  Kokkos::deep_copy(bias, 3);

  mx::io::Writer writer;
  writer.add(exec, "layer.weight", mx::io::from_gguf<Matrix>(exec, blocks, 2, 32));
  writer.add(exec, "layer.bias", bias);
  writer.set_metadata("format", "pt");
  writer.save(path);

  const mx::io::Checkpoint checkpoint(path);
  std::remove(path.c_str());
  const mx::io::TensorInfo& tensor = checkpoint.tensors().at("layer.bias");
  const mx::io::MatrixInfo& matrix = checkpoint.matrices().at("layer.weight");
  const std::map<std::string, std::string>& metadata = checkpoint.metadata();
  const std::span<const std::byte> scales = checkpoint.bytes("layer.weight_scale");
  const auto weights =
      mx::io::load<const mx::ConstMatrix<mx::mxfp4>>(exec, checkpoint, "layer.weight");
  const auto loaded =
      mx::io::load<Kokkos::View<double*, Kokkos::HostSpace>>(exec, checkpoint, "layer.bias");
  return tensor.dtype == "F32" && tensor.shape == std::vector<std::int64_t>{2} &&
         matrix.format == "mxfp4" && matrix.groups == 1 && matrix.rows == 2 && matrix.cols == 32 &&
         metadata.at("format") == "pt" && scales.size() == 2 && scales[1] == std::byte{127} &&
         loaded(1) == 3 && mx::io::to_gguf(exec, weights) == blocks;
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  if (!holds()) return 1;
  std::printf("holds\n");
}
