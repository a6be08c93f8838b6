// A tensor as a safetensors file describes it.
#pragma once

#include <bit>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "MXKernels/format/dense.hpp"

namespace MXKernels::detail::files {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

using Shape = std::vector<Index>;

struct Tensor {
  std::string dtype;
  Shape shape;
  Index offset = 0;  // from the start of its file
  Index bytes = 0;
  int file = 0;  // among a checkpoint's shards
};

using Metadata = std::map<std::string, std::string>;

struct Header {
  std::map<std::string, Tensor> tensors;
  std::optional<Metadata> metadata;
};

// A dtype's width, or 0 for a name that the format does not define.
constexpr int bits_of(std::string_view dtype) {
  constexpr struct {
    std::string_view name;
    int bits;
  } dtypes[] = {{"F4", 4},      {"F6_E2M3", 6}, {"F6_E3M2", 6},     {"BOOL", 8},
                {"U8", 8},      {"I8", 8},      {"F8_E4M3", 8},     {"F8_E5M2", 8},
                {"F8_E8M0", 8}, {"U16", 16},    {"F8_E4M3FNUZ", 8}, {"F8_E5M2FNUZ", 8},
                {"I16", 16},    {"F16", 16},    {"BF16", 16},       {"U32", 32},
                {"I32", 32},    {"F32", 32},    {"U64", 64},        {"I64", 64},
                {"F64", 64},    {"C64", 64}};
  for (const auto& [name, bits] : dtypes) {
    if (name == dtype) return bits;
  }
  return 0;
}

constexpr const char* dtype_of(ScalarType type) {
  switch (type) {
    case ScalarType::bf16:
      return "BF16";
    case ScalarType::f16:
      return "F16";
    case ScalarType::f32:
      return "F32";
    case ScalarType::f64:
      return "F64";
  }
  __builtin_unreachable();
}

// The product of the first `count` extents. The reader has made sure that no such product
// overflows.
inline Index product(const Shape& shape, std::size_t count) {
  Index result = 1;
  for (std::size_t i = 0; i < count; ++i) result *= shape[i];
  return result;
}

inline Index elements_in(const Shape& shape) { return product(shape, shape.size()); }

}  // namespace MXKernels::detail::files
