// What config.json and a file's metadata say of a matrix, where its dtypes and shapes do not tell.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "MXKernels/format/formats.hpp"
#include "MXKernels/io/tensor.hpp"
#include "json_tree.hpp"

namespace MXKernels::detail::files {

struct Declaration {
  std::optional<Format> format = {};
  bool has_inline_scales = false;    // Quark's `mx` type
  bool has_swizzled_scales = false;  // ComfyUI's
  std::string refusal = {};          // why it is no MX matrix, although it may look like one
};

class Declarations {
 public:
  Declarations() = default;
  Declarations(const Json& quantization, const Metadata& metadata);

  const Declaration& of(const std::string& module) const;

 private:
  void add(const std::string& modules, const Declaration& declaration);

  Declaration global_;
  std::map<std::string, Declaration> by_name_;
  std::vector<std::pair<std::string, Declaration>> by_pattern_;
};

// From the contents of a layer's `comfy_quant` tensor.
Declaration comfy_declaration(const std::string& marker);

// The element type as Quark's configuration names it.
const char* quark_dtype(Format format);

}  // namespace MXKernels::detail::files
