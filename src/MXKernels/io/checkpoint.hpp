// The part of MXKernels_IO.hpp that needs no Kokkos.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "MXKernels/records/quantization.hpp"

namespace MXKernels {

namespace detail::files {
struct OpenCheckpoint;
}

namespace io {

struct TensorInfo {
  /// As safetensors spells it, such as "BF16".
  std::string dtype;
  std::vector<std::int64_t> shape;
  /// As a matrix's, if it is the unquantised weights of a layer.
  Quantization input = {};
};

struct MatrixInfo {
  /// The name of its format's tag, such as "mxfp4". Later releases may list more.
  std::string format;
  /// How many experts it stacks, or 1. `rows` counts the rows of them all.
  std::int64_t groups = 1;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  /// Its `hadamard` is the rotation that the layer's input needs. Pass it to load and to quantized.
  Quantization input = {};
};

/// Safetensors files, checked and open. Copies share them, and threads may share a copy.
class Checkpoint {
 public:
  /// Takes a safetensors file, the index file of a sharded checkpoint, or a folder with either.
  explicit Checkpoint(const std::string& path);

  // Declared so that nothing is moved, and no Checkpoint is ever empty.
  Checkpoint(const Checkpoint&) = default;
  Checkpoint& operator=(const Checkpoint&) = default;

  /// All tensors as they are stored, the elements and scales of matrices among them.
  const std::map<std::string, TensorInfo>& tensors() const&;
  /// The quantised matrices, each under the name that it would have if it were not quantised.
  const std::map<std::string, MatrixInfo>& matrices() const&;
  /// What looks quantised or needs a transform, but cannot be loaded, each with the reason.
  const std::map<std::string, std::string>& refusals() const&;
  const std::map<std::string, std::string>& metadata() const&;
  /// A tensor's bytes in a mapping of its file, with no copy and no alignment.
  std::span<const std::byte> bytes(const std::string& name) const&;

  // The results would outlive a temporary.
  void tensors() const&& = delete;
  void matrices() const&& = delete;
  void refusals() const&& = delete;
  void metadata() const&& = delete;
  void bytes(const std::string& name) const&& = delete;

 private:
  friend detail::files::OpenCheckpoint;
  std::shared_ptr<const detail::files::OpenCheckpoint> open_;
};

}  // namespace io
}  // namespace MXKernels
