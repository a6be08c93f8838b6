// The names under which publishers store a matrix's tensors, and those that we write.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "MXKernels/format/formats.hpp"
#include "MXKernels/io/tensor.hpp"

namespace MXKernels::detail::files {

// Three names with one stem: the matrix's, its elements' and its scales'.
struct Convention {
  const char* publisher;
  std::string_view matrix;
  std::string_view elements;
  std::string_view scales;
  // Only MX matrices go by these names, so one that cannot be loaded is a fault of the file.
  bool is_strict = false;
  bool blocks_have_extent = false;  // [..., N, K/32, 16] in place of [..., N, K/2]
};

inline constexpr Convention packed_names{"compressed-tensors", "", "_packed", "_scale", true};
inline constexpr Convention blocks_names{"gpt-oss", "", "_blocks", "_scales", true, true};
inline constexpr Convention quark_names{"Quark", "", "", "_scale", true};

// The first that fits a tensor counts.
inline constexpr Convention conventions[] = {
    packed_names,
    blocks_names,
    {"gpt-oss", "", ".blocks", ".scales", true, true},
    quark_names,
    {"Quark", "", "", "_quantizer.scale"},
    {"transformers' fp8", "", "", "_scale_inv"},
    {"DeepSeek", ".weight", ".weight", ".scale"},
    {"MLX", ".weight", ".weight", ".scales"},
    {"Mistral", ".weight", ".weight", ".qscale_weight"},
    {"bitsandbytes", "", "", ".absmax"},
    {"FP-Quant", ".weight", ".qweight", ".scales"},
    {"torchao", ".weight", "._weight_qdata", "._weight_scale"}};

// `name` with the ending `to` in place of `from`.
std::string with_ending(const std::string& name, std::string_view from, std::string_view to);

// The name of the matrix whose elements a tensor of this name would be, whatever lay beside it.
std::string matrix_name(const std::string& elements);

// The tensor that gives a matrix's shape where its last block is short.
std::string shape_name(const std::string& matrix);

enum class Naming : std::uint8_t {
  own,  // Quark's names, with dtypes that tell the format without a config.json
  quark,
  compressed_tensors,
  gpt_oss,
};

struct PairNames {
  std::string elements;
  std::string scales;
};

// Adds the tensors of a matrix whose values have that shape, with K last. Where K is no multiple
// of 32, the caller adds shape_name's tensor, which holds the shape as I64.
PairNames add_pair(Header& header, const std::string& name, Format format, Shape shape,
                   Naming naming = Naming::own);
PairNames names_of_pair(const std::string& name, Format format, Naming naming);

std::map<std::string, Format> formats_by_name();

// A format as messages spell it, such as "MXFP4".
std::string title_of(Format format);

// The dtype that holds a format's elements, and no other's unless it is U8 or I8.
const char* own_dtype(Format format);

}  // namespace MXKernels::detail::files
