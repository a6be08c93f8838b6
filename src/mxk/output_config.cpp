#include "output_config.hpp"

#include <utility>

#include "io/declarations.hpp"
#include "io/messages.hpp"

namespace MXKernels::detail::mxk {
namespace {

using files::Json;
using files::Naming;

Json object(files::Parts text) { return files::parse_json("", "our template", files::join(text)); }

Json list_of(const std::set<std::string>& names) {
  Json list{.kind = Json::Kind::array};
  for (const std::string& name : names) list.items.push_back(Json::string(name));
  return list;
}

// transformers gives a tower other names than its checkpoint does, so a pattern stands for each.
Json kept_modules(const Modules& modules, const char* before_tower, const char* after_tower) {
  std::set<std::string> names = modules.kept;
  for (const std::string& tower : modules.kept_towers) {
    names.insert(files::join({before_tower, tower, after_tower}));
  }
  return list_of(names);
}

Json transform_config(const Modules& modules) {
  Json groups = object({"{}"});
  for (const auto& [size, names] : modules.by_rotation) {
    Json uses{.kind = Json::Kind::array};
    uses.items = {object({R"({"location": "input", "inverse": false})"}),
                  object({R"({"location": "weight_input", "inverse": true})"})};
    for (Json& use : uses.items) use.set("targets", list_of(names));
    Json group = object({R"({"type": "hadamard", "head_dim": )", Index{size}, "}"});
    group.set("apply", std::move(uses));
    groups.set(files::join({"hadamard", Index{size}}), std::move(group));
  }
  Json config = object({"{}"});
  config.set("config_groups", std::move(groups));
  return config;
}

Json compressed_tensors_config(const Modules& modules, Format format) {
  const Index bits = element_format(format).bits;
  const std::string name = files::join({"mxfp", bits, bits < 8 ? "-pack" : "", "-quantized"});
  Json group =
      object({R"({"targets": [], "format": ")", name, R"(", "weights": {"num_bits": )", bits,
              R"(, "type": "float", "strategy": "group", "group_size": 32,
                       "symmetric": true, "dynamic": false, "scale_dtype": "torch.uint8"},
                       "input_activations": null, "output_activations": null})"});
  std::set<std::string> targets = modules.embeddings;
  targets.insert("Linear");
  group.set("targets", list_of(targets));
  Json groups = object({"{}"});
  groups.set("group_0", std::move(group));

  Json config = object({R"({"quant_method": "compressed-tensors", "format": ")", name,
                        R"(", "quantization_status": "compressed", "kv_cache_scheme": null})"});
  config.set("config_groups", std::move(groups));
  config.set("ignore", kept_modules(modules, R"(re:(.*\.)?)", R"(\..*)"));
  if (!modules.by_rotation.empty()) config.set("transform_config", transform_config(modules));
  return config;
}

std::string quark_weight(Encoding encoding) {
  // Quark's plain int8 has other scales than MXINT8. Its mx type names the format, and is refused.
  const bool is_mx = encoding.format == Format::mxint8;
  const std::string dtype = files::join({"\"", files::quark_dtype(encoding.format), "\""});
  const ScaleRule rule = encoding.rule == ScaleRule::ratio_ceil ? ScaleRule::ceil : encoding.rule;
  return files::join({R"({"dtype": )", is_mx ? R"("mx")" : dtype, R"(, "mx_element_dtype": )",
                      is_mx ? dtype : "null", R"(, "scale_calculation_mode": ")", name_of(rule),
                      R"(", "is_dynamic": false, "qscheme": "per_group", "ch_axis": -1,
                      "group_size": 32, "symmetric": null, "round_method": "half_even",
                      "scale_type": "float", "scale_format": "e8m0",
                      "observer_cls": "PerBlockMXObserver", "is_scale_quant": false})"});
}

Json quark_config(const Modules& modules, Encoding encoding) {
  Json config = object({R"({"quant_method": "quark", "quant_mode": "eager_mode",
      "global_quant_config": {"weight": )",
                        quark_weight(encoding), R"(, "bias": null,
          "input_tensors": null, "output_tensors": null, "target_device": null},
      "layer_quant_config": {}, "layer_type_quant_config": {}, "kv_cache_quant_config": {},
      "algo_config": null, "softmax_quant_spec": null,
      "export": {"kv_cache_group": [], "min_kv_scale": 0.0, "pack_method": "reorder",
          "weight_format": "real_quantized", "weight_merge_groups": null}})"});
  config.set("exclude", kept_modules(modules, "*", ".*"));
  if (modules.by_rotation.empty()) return config;

  Json algorithms{.kind = Json::Kind::array};
  for (const auto& [size, names] : modules.by_rotation) {
    Json online = object({R"({"shared_parallel": false})"});
    online.set("online_rotation_layers", list_of(names));
    algorithms.items.push_back(object({R"({"name": "rotation", "scaling_layers": {}, "r1": true,
        "online_r1_rotation": true, "rotation_size": )",
                                       Index{size}, "}"}));
    algorithms.items.back().set("online_config", std::move(online));
  }
  config.set("algo_config", std::move(algorithms));
  return config;
}

Json gpt_oss_config(const Modules& modules) {
  Json config = object({R"({"quant_method": "mxfp4"})"});
  config.set("modules_to_not_convert", list_of(modules.kept));
  return config;
}

}  // namespace

bool has_format(Naming naming, Format format) {
  if (naming == Naming::gpt_oss) return format == Format::mxfp4;
  return naming != Naming::compressed_tensors || format == Format::mxfp4 ||
         format == Format::mxfp6 || format == Format::mxfp8;
}

Json output_config(Json config, const Modules& modules, Naming naming, Encoding encoding) {
  const auto forget_quantisation = [](Json& part) {
    // The last two are MLX's and DeepSeek's.
    for (const char* key :
         {"quantization_config", "compression_config", "quantization", "expert_dtype"}) {
      part.erase(key);
    }
  };
  forget_quantisation(config);
  for (Json& part : config.items) {
    if (part.key == "text_config") forget_quantisation(part);
  }
  // Under that naming, nothing else tells of a rotation, even of weights that are kept.
  if (modules.has_matrices ||
      (naming == Naming::compressed_tensors && !modules.by_rotation.empty())) {
    config.set("quantization_config", naming == Naming::gpt_oss ? gpt_oss_config(modules)
                                      : naming == Naming::compressed_tensors
                                          ? compressed_tensors_config(modules, encoding.format)
                                          : quark_config(modules, encoding));
  }
  return config;
}

}  // namespace MXKernels::detail::mxk
