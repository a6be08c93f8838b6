#include "declarations.hpp"

#include <fnmatch.h>

#include <stdexcept>

#include "messages.hpp"
#include "module_list.hpp"
#include "names.hpp"

namespace MXKernels::detail::files {
namespace {

constexpr Format six_bit_formats[] = {Format::mxfp6, Format::mxfp6_e3m2};

Declaration from_quark(const Json& weight) {
  const bool is_mx = weight["dtype"].text == "mx";
  const std::string& dtype = weight[is_mx ? "mx_element_dtype" : "dtype"].text;
  if (dtype == "int8" && !is_mx) {
    return {.refusal = "config.json gives it Quark's int8, whose codes are not MXINT8's 64ths"};
  }
  Declaration declaration;
  for (const Format format : {Format::mxfp4, Format::mxfp6, Format::mxfp6_e3m2}) {
    if (dtype == quark_dtype(format)) declaration.format = format;
  }
  if (!is_mx || !declaration.format) return declaration;
  declaration.has_inline_scales = true;
  if (weight["group_size"].count != block_size || weight["ch_axis"].text == "0" ||
      weight["ch_axis"].text == "-2") {
    declaration.refusal = "config.json gives it blocks that are not 32 elements along K";
  }
  return declaration;
}

Declaration from_auto_round(const Json& layer) {
  const std::string& type = layer["data_type"].text;
  if (!type.starts_with("mx_int")) return {};
  return {.refusal = join({"config.json gives it AutoRound's ", quote(type),
                           ", which is not a format of MX 1.0"})};
}

Declaration from_comfy(const Json& layer) {
  const std::string& format = layer["format"].text;
  if (layer["convrot"].is_true()) return {.refusal = "its input needs ComfyUI's 'convrot'"};
  if (format.ends_with("mxfp8")) return {.has_swizzled_scales = true};
  return {.refusal = join({"it is in ComfyUI's format ", quote(format), ", not in 'mxfp8'"})};
}

// Null if the text is no JSON object.
Json parse_leniently(const std::string& text) {
  try {
    return parse_json("", "", text);
  } catch (const std::runtime_error&) {
    return {};
  }
}

}  // namespace

Declarations::Declarations(const Json& quantization, const Metadata& metadata) {
  const std::string& method = quantization["quant_method"].text;
  if (method == "quark") {
    global_ = from_quark(quantization["global_quant_config"]["weight"]);
    const Json& linear = quantization["layer_type_quant_config"]["Linear"];
    if (!linear.is_null()) global_ = from_quark(linear["weight"]);
    for (const Json& layer : quantization["layer_quant_config"].items) {
      add(layer.key, from_quark(layer["weight"]));
    }
  } else if (method == "compressed-tensors") {
    // It has no other format of 6 bits.
    global_.format = Format::mxfp6;
  } else if (method == "auto-round") {
    global_ = from_auto_round(quantization);
    for (const Json& layer : quantization["extra_config"].items) {
      if (!layer["data_type"].is_null()) add(layer.key, from_auto_round(layer));
    }
  }

  for (const auto& [key, value] : metadata) {
    if (key == "_quantization_metadata") {
      const Json comfy = parse_leniently(value);
      for (const Json& layer : comfy["layers"].items) {
        add(layer.key, from_comfy(layer));
        add("*." + layer.key, from_comfy(layer));  // the tensors' names may have a prefix
      }
    } else if (value.find("MXTensor") != value.npos) {  // torchao's
      const Json tensor = parse_leniently(value);
      for (const Format format : six_bit_formats) {
        if (tensor["_data"]["elem_dtype"].text != quark_dtype(format)) continue;
        by_name_[module_of(key)] = {.format = format};
      }
    }
  }
}

void Declarations::add(const std::string& modules, const Declaration& declaration) {
  if (is_shell_pattern(modules)) {
    by_pattern_.emplace_back(modules, declaration);
  } else {
    by_name_[modules] = declaration;
  }
}

const Declaration& Declarations::of(const std::string& module) const {
  if (const auto found = by_name_.find(module); found != by_name_.end()) return found->second;
  for (const auto& [pattern, declaration] : by_pattern_) {
    if (fnmatch(pattern.c_str(), module.c_str(), 0) == 0) return declaration;
  }
  return global_;
}

Declaration comfy_declaration(const std::string& marker) {
  return from_comfy(parse_leniently(marker));
}

const char* quark_dtype(Format format) {
  switch (format) {
    case Format::mxfp4:
      return "fp4";
    case Format::mxfp6:
      return "fp6_e2m3";
    case Format::mxfp6_e3m2:
      return "fp6_e3m2";
    case Format::mxfp8:
      return "fp8_e4m3";
    case Format::mxfp8_e5m2:
      return "fp8_e5m2";
    case Format::mxint8:
      return "int8";
  }
  __builtin_unreachable();
}

}  // namespace MXKernels::detail::files
