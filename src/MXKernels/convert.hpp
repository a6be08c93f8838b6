// Between Views and matrices, and between layouts. Each call is asynchronous on `exec`.
#pragma once

#include <concepts>

#include "MXKernels/detail/calls.hpp"
#include "MXKernels/detail/matrix_records.hpp"
#include "MXKernels/detail/region.hpp"
#include "MXKernels/matrix.hpp"
#include "MXKernels/records/quantization.hpp"

namespace MXKernels {

/// Writes the quantised `view` to `matrix`, in the matrix's layout.
template <class Exec, class View, class Quantized>
void quantize(const Exec& exec, const View& view, const Quantized& matrix,
              const Quantization& quantization = {}) {
  const detail::Instance instance = detail::instance_of(exec);
  const detail::DenseInput from = detail::dense_record<Exec, const void>(view);
  const detail::PackedOutput to = detail::packed_output<Exec>(matrix);
  detail::run_quantize(instance, {.from = from,
                                  .to = to,
                                  .rule = detail::rule_for(to.format, quantization),
                                  .hadamard = quantization.hadamard});
}

// The rule's type is deduced, so that `{}` means an unset Quantization and not the first rule.
template <class Exec, class View, class Quantized, std::convertible_to<ScaleRule> Rule>
void quantize(const Exec& exec, const View& view, const Quantized& matrix, Rule&& rule) {
  MXKernels::quantize(exec, view, matrix, Quantization{.rule = static_cast<ScaleRule>(rule)});
}

/// Writes `from` to `to`, with each run of `size` elements of a row rotated as Quantization says.
template <class Exec, class From, class To>
void hadamard(const Exec& exec, const From& from, const To& to, int size) {
  detail::run_hadamard(detail::instance_of(exec),
                       {.from = detail::dense_record<Exec, const void>(from),
                        .to = detail::dense_record<Exec, void>(to),
                        .hadamard = size});
}

/// Writes the values of `matrix` to `view`.
template <class Exec, class Quantized, class View>
void dequantize(const Exec& exec, const Quantized& matrix, const View& view) {
  detail::run_dequantize(detail::instance_of(exec), {.from = detail::packed_input<Exec>(matrix),
                                                     .to = detail::dense_record<Exec, void>(view)});
}

/// Writes `from` to `to`, in the layout of `to`, without loss.
template <class Exec, class From, class To>
void repack(const Exec& exec, const From& from, const To& to) {
  detail::run_repack(detail::instance_of(exec), {.from = detail::packed_input<Exec>(from),
                                                 .to = detail::packed_output<Exec>(to)});
  detail::require_same_format<From, To>();
}

/// Writes the rows of `gate` to the even rows of `to`, and those of `up` to the odd ones, without
/// loss. That is the B of a SwiGLU.
template <class Exec, class Gate, class Up, class To>
void interleave(const Exec& exec, const Gate& gate, const Up& up, const To& to) {
  detail::run_interleave(detail::instance_of(exec), {.even = detail::packed_input<Exec>(gate),
                                                     .odd = detail::packed_input<Exec>(up),
                                                     .to = detail::packed_output<Exec>(to)});
  detail::require_same_format<Gate, To>();
  detail::require_same_format<Up, To>();
}

/// Returns a new Matrix with the same values, in the layout that is fastest as B on `exec`.
template <class Exec, class Quantized>
[[nodiscard]] auto pack(const Exec& exec, const Quantized& matrix) {
  const detail::Region region("MXKernels::pack");
  const detail::PackedInput from = detail::packed_input<Exec>(matrix);
  Matrix<typename Quantized::format, typename Quantized::memory_space> packed(
      exec, "MXKernels::pack", from.rows, from.cols,
      {.elements = ElementLayout::native, .scales = ScaleLayout::native});
  MXKernels::repack(exec, matrix, packed);
  return packed;
}

}  // namespace MXKernels
