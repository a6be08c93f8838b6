#include "model.hpp"

#include <algorithm>

#include "io/messages.hpp"

namespace MXKernels::detail::mxk {
namespace {

using files::Role;

// The lists of model types follow transformers 5.27.
constexpr std::string_view conv1d_types[] = {
    "gpt2", "openai-gpt", "imagegpt", "decision_transformer", "clvp", "gpt-sw3"};
constexpr std::string_view k_by_n_expert_types[] = {
    "gpt_oss", "llama4", "llama4_text", "aria", "aria_text", "ergo", "openai_privacy_filter"};
constexpr std::string_view named_projection_types[] = {
    "afmoe",        "cohere2_moe",    "deepseek_v2",
    "deepseek_v3",  "deepseek_v32",   "dots1",
    "ernie4_5_moe", "exaone_moe",     "flex_olmo",
    "glm4_moe",     "glm4_moe_lite",  "glm4v_moe",
    "glm_moe_dsa",  "hunyuan_v1_moe", "jamba",
    "llama4",       "llama4_text",    "longcat_flash",
    "olmoe",        "qwen2_moe",      "qwen3_5_moe_text",
    "qwen3_moe",    "qwen3_next",     "qwen3_omni_moe",
    "solar_open"};
constexpr std::string_view numbered_projection_types[] = {"lfm2_moe", "minimax", "minimax_m2",
                                                          "mixtral", "phimoe"};

constexpr const char* k_by_n_key = "mxkernels.k_by_n";

// Such as "c_fc.weight" or "experts:down_proj", which stands for that tensor in every layer.
std::string kind_of(const std::string& name, bool is_stack) {
  const std::string module = files::module_of(name);
  return (is_stack ? "experts:" : "") + files::last_part(module) + name.substr(module.size());
}

std::string own_name(const std::string& name) { return files::last_part(files::module_of(name)); }

bool is_named_as_conv1d(const std::string& name) {
  return files::lists("c_attn,c_fc,c_proj,q_attn", own_name(name));
}

bool is_named_as_linear(const std::string& name) {
  return files::matches_any(
      own_name(name), {"*proj*", "*fc*", "dense*", "*linear*", "w[0-9io]*", "up", "down", "*attn*",
                       "*qkv*", "query*", "key", "value"});
}

bool is_in_a_layer(const std::string& name) { return files::has_part(name, "[0-9]*"); }

std::vector<std::string> own_exclusions(const files::Json& quantization) {
  std::vector<std::string> all;
  for (const char* key :
       {"modules_to_not_convert", "ignore", "exclude", "ignored_layers", "exclude_modules"}) {
    for (std::string& entry : quantization[key].strings()) all.push_back(std::move(entry));
  }
  return all;
}

}  // namespace

Model::Model(const files::Catalog& input, const files::Json& config)
    : input_(input),
      config_(config),
      vocabulary_(number({"vocab_size"})),
      hidden_size_(number({"hidden_size", "d_model", "n_embd"})),
      experts_(number({"num_local_experts", "num_experts", "n_routed_experts", "moe_num_experts"})),
      exclusions_(own_exclusions(input.quantization())),
      has_conv1d_(is_any(conv1d_types)) {
  for (const auto& [name, tensor] : input.tensors()) {
    has_layers_ = has_layers_ || is_in_a_layer(name);
    // GPT-2's c_fc widens its input. Other models have its names on ordinary linear layers.
    has_conv1d_ = has_conv1d_ ||
                  (name.ends_with("c_fc.weight") && tensor.shape.size() == 2 &&
                   tensor.shape[0] < tensor.shape[1] && input.find(name + "_scale") == nullptr);
  }
}

bool Model::is(std::string_view model_type) const {
  return config_["model_type"].text == model_type ||
         config_["text_config"]["model_type"].text == model_type;
}

template <std::size_t Count>
bool Model::is_any(const std::string_view (&model_types)[Count]) const {
  return std::ranges::any_of(model_types, [this](std::string_view type) { return is(type); });
}

Index Model::number(std::initializer_list<const char*> keys) const {
  for (const files::Json* part : {&config_["text_config"], &config_}) {
    for (const char* key : keys) {
      if ((*part)[key].count > 0) return (*part)[key].count;
    }
  }
  return 0;
}

Role Model::role_of(const std::string& name, Index rows) const {
  const Role role = files::role_of(name);
  const std::string parent = files::parent_of(files::module_of(name));
  if (role == Role::router && own_name(name) == "gate") {
    // Some dense layers call their gate projection so.
    const files::Tensor* up = input_.find(parent + ".up.weight");
    if (up != nullptr && up->shape.size() == 2 && up->shape[0] == rows) return Role::linear;
  }
  if (role != Role::linear || is_named_as_linear(name)) return role;
  if (rows == vocabulary_) return Role::embedding;
  const auto experts = input_.tensors().lower_bound(parent + ".experts.");
  const bool is_beside_experts =
      experts != input_.tensors().end() && experts->first.starts_with(parent + ".experts.");
  return is_beside_experts && rows == experts_ ? Role::router : Role::linear;
}

bool Model::is_stack(const std::string& name, Index groups) const {
  // More would be no model's, and their plan would take much memory.
  constexpr Index max_experts = 65536;
  if (groups > max_experts || files::has_part(name, "*bias*") || files::has_part(name, "*conv*") ||
      files::has_part(name, "*scale*") || files::role_of(name) != Role::linear) {
    return false;
  }
  return files::has_part(name, "*expert*") || files::has_part(name, "*moe") ||
         files::has_part(name, "switch_mlp") ||
         (groups > 1 && groups == experts_ && is_named_as_linear(name));
}

std::string Model::tower_of(const std::string& name) const {
  for (const char* tower : {"vision_tower", "vision_model", "visual", "vision_encoder",
                            "audio_tower", "multi_modal_projector"}) {
    if (files::has_part(name, tower)) {
      return config_["vision_config"].is_null() && config_["audio_config"].is_null() ? "" : tower;
    }
  }
  return "";
}

bool Model::is_outside_layers(const std::string& name) const {
  return has_layers_ && !is_in_a_layer(name);
}

bool Model::is_excluded(const std::string& name) const {
  const std::string module = files::module_of(name);
  return exclusions_.contains(module) || exclusions_.contains_parent_of(module) ||
         exclusions_.has_name(files::last_part(module));
}

std::optional<bool> Model::is_k_by_n(const std::string& name, const files::Shape& shape) const {
  if (shape.size() == 3) return is_stack_k_by_n(name, shape);
  const files::Tensor* bias = input_.find(files::module_of(name) + ".bias");
  if (bias != nullptr && shape[0] != shape[1]) {
    if (bias->shape == files::Shape{shape[1]}) return true;
    if (bias->shape == files::Shape{shape[0]}) return false;
  }
  return has_conv1d_ && is_named_as_conv1d(name);
}

std::optional<bool> Model::is_stack_k_by_n(const std::string& name,
                                           const files::Shape& shape) const {
  // The shapes of a gated pair fit together in only one way.
  const std::string parent = name.substr(0, name.rfind('.') + 1);
  const files::Tensor* up = input_.find(parent + "gate_up_proj");
  const files::Tensor* down = input_.find(parent + "down_proj");
  if (up != nullptr && down != nullptr && up->shape.size() == 3 && down->shape.size() == 3) {
    if (up->shape[2] == down->shape[1] && up->shape[1] == 2 * down->shape[2]) return false;
    if (up->shape[1] == down->shape[2] && up->shape[2] == 2 * down->shape[1]) return true;
  }
  // The hidden size is N for the last projection, and K for the others.
  if ((shape[1] == hidden_size_) != (shape[2] == hidden_size_)) {
    const std::string own = own_name(name);
    if (files::matches_any(own, {"down*", "w2*", "fc2", "wo", "output_linear", "mlp2*"})) {
      return shape[2] == hidden_size_;
    }
    if (files::matches_any(own,
                           {"gate*", "up*", "w[13]*", "fc1", "wi*", "input_linear", "mlp1*"})) {
      return shape[1] == hidden_size_;
    }
  }
  if (is_any(k_by_n_expert_types)) return true;
  if (names_of_projections() || is("granitemoe") || is("granitemoehybrid")) return false;
  return {};
}

bool Model::restores_k_by_n(const std::string& name, bool is_stack) const {
  if (const auto& metadata = input_.metadata(); metadata && metadata->contains(k_by_n_key)) {
    return files::lists(metadata->at(k_by_n_key), kind_of(name, is_stack));
  }
  if (is_stack) return is_any(k_by_n_expert_types) && files::has_part(name, "experts");
  // Without a quantization_config it is the work of `mxk quantize`, which transposes nothing.
  return is_any(conv1d_types) && is_named_as_conv1d(name) && !input_.quantization().is_null();
}

void Model::record_k_by_n(files::Metadata& metadata, const std::string& name, bool is_stack) {
  std::string& list = metadata[k_by_n_key];
  const std::string kind = kind_of(name, is_stack);
  files::add_to_list(list, kind);
}

std::optional<std::array<const char*, 3>> Model::names_of_projections() const {
  if (is_any(named_projection_types)) return std::array{"gate_proj", "up_proj", "down_proj"};
  if (is_any(numbered_projection_types)) return std::array{"w1", "w3", "w2"};
  return {};
}

}  // namespace MXKernels::detail::mxk
