// Python names an enumerator by a string.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "MXKernels/format/formats.hpp"
#include "MXKernels/format/options.hpp"
#include "core/errors.hpp"

namespace MXKernels::detail::python {

using OptionalName = std::optional<std::string_view>;

// The names of an enumeration, in its order.
template <class Enum, std::size_t Count>
struct Names {
  std::array<const char*, Count> all;

  const char* of(Enum value) const { return all.at(static_cast<std::size_t>(value)); }

  Enum parse(const char* call, const char* argument, std::string_view name) const {
    for (std::size_t i = 0; i < Count; ++i) {
      if (name == all[i]) return static_cast<Enum>(i);
    }
    std::string choices;
    for (const char* choice : all) choices.append(choices.empty() ? "" : ", ").append(choice);
    reject(call, argument, " is '", name, "', but must be one of ", choices);
  }

  std::optional<Enum> parse(const char* call, const char* argument, OptionalName name) const {
    return name ? std::optional(parse(call, argument, *name)) : std::nullopt;
  }
};

inline constexpr Names<Format, 6> formats{
    {"mxfp4", "mxfp6", "mxfp6_e3m2", "mxfp8", "mxfp8_e5m2", "mxint8"}};
inline constexpr Names<ScaleRule, 4> rules{{"even", "floor", "ratio_ceil", "ceil"}};
inline constexpr Names<ElementLayout, 3> element_layouts{{"row_major", "aiter", "native"}};
inline constexpr Names<ScaleLayout, 3> scale_layouts{element_layouts.all};
inline constexpr Names<Activation, 8> activations{
    {"none", "relu", "gelu", "silu", "tanh", "sigmoid", "swiglu", "swiglu_gpt_oss"}};
inline constexpr Names<Accumulation, 2> accumulations{{"fp32", "fast"}};

}  // namespace MXKernels::detail::python
