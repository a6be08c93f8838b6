// A program written against release 1.1, which uses every name that it added to MXKernels_IO.hpp.
// It must build and pass with every later release. Never edit it: give new names a new file.
#include <MXKernels_IO.hpp>
#include <cstdint>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>

namespace mx = MXKernels;

namespace {

using Exec = Kokkos::DefaultExecutionSpace;
using Floats = Kokkos::View<float**, Kokkos::LayoutRight>;

// Two experts with a rotation, a matrix with a short block, and one that lacks its scales.
void save(const Exec& exec, const std::string& path) {
  const mx::Quantization rotated{.hadamard = 32};
  const Floats weights("weights", 2, 32);
  const Kokkos::View<mx::float16*> bias("bias", 2);
  const mx::Matrix<mx::mxfp8> expert(exec, "expert", 2, 32);
  mx::io::Writer writer;
  for (const int e : {0, 1}) {
    Kokkos::deep_copy(weights, static_cast<float>(e));
    Kokkos::deep_copy(bias, mx::float16(static_cast<float>(e)));
    mx::quantize(exec, weights, expert, rotated);
    writer.add(exec, "experts." + std::to_string(e) + ".weight", expert, rotated);
    writer.add(exec, "experts." + std::to_string(e) + ".bias", bias);
  }
  writer.add(exec, "short.weight", mx::Matrix<mx::mxfp6>(exec, "short", 2, 30));
  writer.add(exec, "broken.weight_packed", Kokkos::View<std::uint8_t**>("broken", 2, 16));
  writer.save(path);
}

bool needs_its_rotation(const Exec& exec, const mx::io::Checkpoint& checkpoint) {
  try {
    (void)mx::io::load<mx::Matrix<mx::mxfp8>>(exec, checkpoint, "experts.0.weight");
  } catch (const std::runtime_error&) {
    return true;
  }
  return false;
}

bool holds() {
  const Exec exec;
  const std::string path = "api_v1_1_io.safetensors";
  save(exec, path);
  const mx::io::Checkpoint checkpoint(path);
  std::remove(path.c_str());

  const mx::Quantization input = checkpoint.matrices().at("experts.0.weight").input;
  const mx::Quantization plain = checkpoint.tensors().at("experts.0.bias").input;
  const std::map<std::string, std::string>& refusals = checkpoint.refusals();
  const auto one = mx::io::load<mx::Matrix<mx::mxfp8>>(exec, checkpoint, "experts.1.weight", input);
  const auto both = mx::io::load_experts<mx::ConstMatrix<mx::mxfp8, Kokkos::HostSpace>>(
      exec, checkpoint, "experts.*.weight", input);
  const auto biases = mx::io::load_experts<Kokkos::View<mx::float16*, Kokkos::HostSpace>>(
      exec, checkpoint, "experts.*.bias");
  const auto narrow = mx::io::load<mx::Matrix<mx::mxfp6>>(exec, checkpoint, "short.weight");
  // The rotation of 32 ones starts with the root of 32, which is 5.5 in E4M3.
  return input.hadamard == 32 && plain.hadamard == 0 && needs_its_rotation(exec, checkpoint) &&
         one.rows() == 2 && both.rows() == 4 && both(1, 0) == 0 && both(2, 0) == 5.5F &&
         biases.extent(0) == 4 && static_cast<float>(biases(2)) == 1 && narrow.cols() == 30 &&
         checkpoint.matrices().at("short.weight").format == "mxfp6" && refusals.size() == 1 &&
         refusals.contains("broken.weight");
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  if (!holds()) return 1;
  std::printf("holds\n");
}
