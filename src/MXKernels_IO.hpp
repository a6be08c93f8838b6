// Checkpoints: safetensors files and GGUF's blocks. Link MXKernels::io.
// Unlike the rest of the library, these calls allocate, and return only when their work is done.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "MXKernels.hpp"
#include "MXKernels/io/checkpoint.hpp"
#include "MXKernels/io/transfer.hpp"

namespace MXKernels::io {

/// Returns a new Matrix or View, in the memory space that its type names. A Matrix is row-major and
/// has the file's own codes, so its format must be the file's. The leading extents of a tensor of
/// higher rank are merged. Weights that need a rotated input load only if `input` has that
/// rotation.
template <class MatrixOrView, class Exec>
[[nodiscard]] MatrixOrView load(const Exec& exec, const Checkpoint& checkpoint,
                                const std::string& name, const Quantization& input = {}) {
  return detail::files::load_any<MatrixOrView>(exec, checkpoint,
                                               {.name = name, .hadamard = input.hadamard});
}

/// The same for a layer's separately stored experts, which it stacks in order. One * in `pattern`
/// stands for an expert's number, as in "layers.0.mlp.experts.*.down_proj.weight".
template <class MatrixOrView, class Exec>
[[nodiscard]] MatrixOrView load_experts(const Exec& exec, const Checkpoint& checkpoint,
                                        const std::string& pattern,
                                        const Quantization& input = {}) {
  return detail::files::load_any<MatrixOrView>(
      exec, checkpoint, {.name = pattern, .hadamard = input.hadamard, .is_experts = true});
}

/// Gathers tensors in host memory, and saves them as one safetensors file.
class Writer {
 public:
  /// Copies a View, or a Matrix in any layout, once the work on `exec` is done. A Matrix becomes
  /// Quark's pair: `name` and `name`_scale.
  template <class Exec, class MatrixOrView>
  void add(const Exec& exec, const std::string& name, const MatrixOrView& value) {
    detail::instance_of(exec);
    if constexpr (detail::is_matrix<MatrixOrView>) {
      add(exec, name, value, Quantization{});
    } else {
      static_assert(detail::AnyView<MatrixOrView>, "MXKernels: a Writer takes a Matrix or a View");
      detail::files::add_view(exec, draft_, name, value);
    }
  }

  /// The same for a Matrix, and records the rotation that it was quantised with.
  template <class Exec, class AnyMatrix>
    requires detail::is_matrix<AnyMatrix>
  void add(const Exec& exec, const std::string& name, const AnyMatrix& matrix,
           const Quantization& quantization) {
    detail::instance_of(exec);
    draft_.add(name, detail::files::to_planes("MXKernels::io::Writer::add", exec, matrix),
               quantization.hadamard);
  }

  void set_metadata(const std::string& key, const std::string& value) {
    draft_.set_metadata(key, value);
  }

  /// The file appears whole or not at all, and an earlier one stays until then.
  void save(const std::string& path) const { draft_.save(path); }

 private:
  detail::files::Draft draft_;
};

/// Returns a new, row-major Matrix from the blocks of a GGUF tensor of type 39, in host memory.
/// GGUF holds only mxfp4, so this and to_gguf throw for any other format.
template <class AnyMatrix, class Exec>
[[nodiscard]] AnyMatrix from_gguf(const Exec& exec, std::span<const std::byte> blocks,
                                  std::int64_t rows, std::int64_t cols) {
  static_assert(detail::is_matrix<std::remove_const_t<AnyMatrix>>,
                "MXKernels: name the Matrix to return, as in from_gguf<Matrix<mxfp4>>(...)");
  return detail::files::from_planes<AnyMatrix>(
      exec, "MXKernels::io::from_gguf",
      detail::files::split_gguf_blocks(blocks, detail::files::format_in<AnyMatrix>, rows, cols));
}

/// Returns those blocks for a Matrix in any layout.
template <class Exec, class AnyMatrix>
[[nodiscard]] std::vector<std::byte> to_gguf(const Exec& exec, const AnyMatrix& matrix) {
  static_assert(detail::is_matrix<AnyMatrix>, "MXKernels: to_gguf takes a Matrix");
  detail::instance_of(exec);
  return detail::files::join_gguf_blocks(
      detail::files::to_planes("MXKernels::io::to_gguf", exec, matrix));
}

}  // namespace MXKernels::io
