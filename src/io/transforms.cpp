#include "transforms.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include "messages.hpp"
#include "names.hpp"
#include "real_dtypes.hpp"

namespace MXKernels::detail::files {
namespace {

constexpr const char* only_sylvester =
    "; only Sylvester's Hadamard matrix of 32, 64 or 128 can be applied";

// Tensors beside a layer's weights, by the end of their names.
struct Companion {
  std::string_view ending;
  const char* what;
  bool scales_codes = false;           // so that it means nothing beside unquantised weights
  std::optional<double> neutral = {};  // a value that changes nothing
};

constexpr Companion companions[] = {
    {"input_prescale", "Quark's scaling of the input", false, 1},
    {"pre_quant_scale", "a scaling of the input", false, 1},
    {"mul_scale", "msModelSlim's scaling of the input", false, 1},
    {"smooth_factor", "SVDQuant's scaling of the input"},
    {"hadamard_matrix", "AutoRound's rotation of the input"},
    {"weight_global_scale", "a second scale of the whole matrix", true, 1},
    {"weight_scale_2", "a second scale of the whole matrix", true, 1},
    {"weight_dual_scale", "msModelSlim's second level of scales", true, 1},
    {"weight_zero_point", "a zero point", true, 0},
    {"weight_g_idx", "a permutation of the columns among the blocks", true}};

int sylvester_sign(Index row, Index col) {
  return std::popcount(static_cast<std::uint64_t>(row & col)) % 2 == 0 ? 1 : -1;
}

// Empty for a tensor that is large, or of a dtype that no tool uses for these.
std::vector<double> small_values(const Catalog& catalog, const Tensor& tensor) {
  const Index count = elements_in(tensor.shape);
  const bool is_bytes = tensor.dtype == "I8" || tensor.dtype == "U8" || tensor.dtype == "BOOL";
  if (count > 1 << 20 || (!is_bytes && !is_real(tensor.dtype))) return {};
  std::vector<double> values(count);
  std::vector<double> stored(ceil_div(tensor.bytes, Index{sizeof(double)}));
  catalog.file_of(tensor).read(tensor.offset, tensor.bytes, stored.data());
  for (Index i = 0; i < count; ++i) {
    if (is_bytes) {
      const double code = reinterpret_cast<const std::int8_t*>(stored.data())[i];
      values[i] = tensor.dtype == "BOOL" ? 2 * code - 1 : code;
    } else {
      values[i] = load_value<double>(DenseInput{stored.data(), scalar_type_of(tensor.dtype)}, 0, i);
    }
  }
  return values;
}

// The size of the library's rotation that the tensor holds, or 0. Some tools store it with its
// factor of 1 / sqrt(size), which they may have rounded to bfloat16.
int rotation_in(const Catalog& catalog, const Tensor& tensor, bool is_normalised) {
  const Index size = tensor.shape.empty() ? 0 : tensor.shape[0];
  if (!is_rotation_size(size) || tensor.shape != Shape{size, size}) return 0;
  const std::vector<double> values = small_values(catalog, tensor);
  const double factor = is_normalised ? std::sqrt(static_cast<double>(size)) : 1;
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (!(std::abs(values[i] * factor - sylvester_sign(i / size, i % size)) <= 0x1p-8)) return 0;
  }
  return values.empty() ? 0 : static_cast<int>(size);
}

// The module whose tensor this is. Those of a stack of experts follow its name and an underscore.
std::optional<std::string> owner_of(const std::string& name, std::string_view ending) {
  if (name.size() <= ending.size() || !name.ends_with(ending)) return {};
  const std::size_t at = name.size() - ending.size() - 1;
  if (name[at] != '.' && (name[at] != '_' || !has_part(name, "experts"))) return {};
  return module_of(name.substr(0, at));
}

void combine(Transform& all, const Transform& more) {
  if (!more.is_needed()) return;
  all.is_in_config = all.is_needed() ? all.is_in_config && more.is_in_config : more.is_in_config;
  if (all.refusal.empty() && !more.refusal.empty()) all = more;
  if (!all.refusal.empty()) return;
  if (all.hadamard != 0 && all.hadamard != more.hadamard) {
    all = {.refusal = "its input needs two rotations", .is_in_config = true};
  } else {
    all.hadamard = more.hadamard;
  }
}

}  // namespace

Transforms::Transforms(const Catalog& catalog) : catalog_(catalog) {
  for (const auto& [name, tensor] : catalog.tensors()) add_stored(name, tensor);

  const Json& config = catalog.quantization();
  add_compressed_tensors(config["transform_config"]["config_groups"]);
  const Json& algorithms = config["algo_config"];
  if (algorithms["name"].text == "rotation") add_quark(algorithms);
  for (const Json& algorithm : algorithms.items) {
    if (algorithm["name"].text == "rotation") add_quark(algorithm);
  }
  if (!shared_.empty() && rules_.empty()) {
    refusal_of_all_ = join({"some layers need the transform ", quote(shared_[0]),
                            ", and no config.json beside it says which"});
  }
  for (const char* key : {"rotation_config", "spinquant_config", "hadamard_config"}) {
    if (config[key].items.empty()) continue;
    refusal_of_all_ = join({"config.json asks for the transforms of AutoRound's ", key});
  }
}

void Transforms::add_stored(const std::string& name, const Tensor& tensor) {
  const auto add_rotation = [&](const std::string& module, bool is_normalised) {
    const int size = rotation_in(catalog_, tensor, is_normalised);
    const std::string refusal =
        join({"its input needs the rotation ", quote(name), only_sylvester});
    combine(by_module_[module], {.hadamard = size, .refusal = size == 0 ? refusal : ""});
  };
  // compressed-tensors makes a transform a module inside the layer, and stores it only once.
  const std::string holder = parent_of(name);
  const bool is_inner_module =
      (holder.ends_with("_input") || holder.ends_with("_output")) &&
      (name.ends_with(".perm") || (name.ends_with(weight_suffix) && tensor.shape.size() == 2 &&
                                   tensor.shape[0] == tensor.shape[1])) &&
      (catalog_.find(parent_of(holder) + ".weight") != nullptr ||
       catalog_.find(parent_of(holder) + ".weight_packed") != nullptr);

  if (is_inner_module || last_part(name).starts_with("shared_input_rotation_")) {
    shared_.push_back(name);
    tensors_[name] = "";
  } else if (const auto rotated = owner_of(name, "input_rotation")) {
    add_rotation(*rotated, is_real(tensor.dtype));
    tensors_[name] = *rotated;
  } else if (name.ends_with("ward_hadamard_matrix")) {
    // FP-Quant rotates only the weights that it has quantised.
    if (name.ends_with(".forward_hadamard_matrix") && catalog_.find(holder + ".qweight")) {
      add_rotation(holder, true);
    }
    tensors_[name] = holder;
  } else {
    const auto* const companion = std::ranges::find_if(
        companions, [&](const Companion& one) { return owner_of(name, one.ending).has_value(); });
    if (companion == std::end(companions)) return;
    const std::string module = owner_of(name, companion->ending).value_or("");
    tensors_[name] = module;
    const std::vector<double> values = small_values(catalog_, tensor);
    if (values.empty() ||
        !std::ranges::all_of(values, [&](double value) { return value == companion->neutral; })) {
      const std::string refusal = join({"it needs ", quote(name), ", ", companion->what});
      if (companion->scales_codes) {
        refusals_if_quantised_[module] = refusal;
      } else {
        combine(by_module_[module], {.refusal = refusal});
      }
    }
  }
}

void Transforms::add_compressed_tensors(const Json& groups) {
  for (const Json& group : groups.items) {
    const bool is_as_stored = std::ranges::all_of(shared_, [&](const std::string& name) {
      return last_part(parent_of(name)) != group.key + "_input" ||
             rotation_in(catalog_, catalog_.at(name), false) != 0;
    });
    const bool is_random = group["randomize"].is_true();
    const bool is_trained = group["requires_grad"].is_true();
    for (const Json& use : group["apply"].items) {
      // The first two are in the weights already, and the last two cancel in the attention.
      const std::string& location = use["location"].text;
      if (location == "weight_input" || location == "weight_output" || location == "q_attn" ||
          location == "k_cache") {
        continue;
      }
      const std::vector<std::string> targets = use["targets"].strings();
      rules_.push_back(
          {.title = join({"the ", is_random ? "permuted " : "", is_trained ? "trained " : "",
                          quote(group["type"].text), " transform ", quote(group.key), " of its ",
                          printable(location, 40), ", from config.json's transform_config"}),
           .targets = ModuleList(targets),
           .ignored = ModuleList(use["ignore"].strings()),
           .size = group["head_dim"].count,
           .is_sylvester = location == "input" && group["type"].text == "hadamard" && !is_random &&
                           !is_trained && is_as_stored,
           .has_class_target = std::ranges::any_of(targets, [](const std::string& target) {
             return target[0] >= 'A' && target[0] <= 'Z' && target.find('.') == target.npos &&
                    target != "Linear" && target != "Embedding";
           })});
    }
  }
}

void Transforms::add_quark(const Json& rotation) {
  const std::vector<std::string> layers =
      rotation["online_config"]["online_rotation_layers"].strings();
  if (layers.empty()) {
    // Each rotated layer then has a tensor of its own.
    const bool is_online = rotation["online_r1_rotation"].is_true() || rotation["r4"].is_true();
    if (is_online && by_module_.empty()) {
      refusal_of_all_ = "config.json gives some layers Quark's rotation, but none has its tensor";
    }
    return;
  }
  // It is Sylvester's only if the shared tensors say so, or else each layer's own.
  const bool is_shared =
      !shared_.empty() && std::ranges::all_of(shared_, [&](const std::string& name) {
        const Tensor& tensor = catalog_.at(name);
        return rotation_in(catalog_, tensor, is_real(tensor.dtype)) != 0;
      });
  std::vector<std::string> without_own;
  for (const std::string& layer : layers) {
    if (catalog_.find(rotation_name(layer)) == nullptr) without_own.push_back(layer);
  }
  rules_.push_back({.title = "Quark's rotation, from config.json's online_rotation_layers",
                    .targets = ModuleList(without_own),
                    .size = rotation["rotation_size"].count,
                    .is_sylvester = is_shared});
}

Transform Transforms::apply(const Rule& rule, const std::string& name, Index cols) {
  const auto refused = [&](const char* verb, Parts more) {
    return Transform{.refusal = join({verb, rule.title, join(more)}), .is_in_config = true};
  };
  const std::string module = module_of(name);
  const Role role = role_of(name);
  const char* const kind = role == Role::embedding ? "Embedding" : "Linear";
  const auto names_class = [&](const ModuleList& list) { return list.has_name(kind); };
  if (rule.ignored.contains(module) || names_class(rule.ignored)) return {};
  for (const ModuleList* list : {&rule.targets, &rule.ignored}) {
    if (list->unreadable().empty()) continue;
    return refused("it may need ", {", whose pattern ", quote(list->unreadable()),
                                    " is beyond POSIX's regular expressions"});
  }
  const bool is_named = rule.targets.contains(module);
  // A router or a stack of experts is a Linear in some models only.
  const bool may_be_linear = role == Role::router || module == name;
  if (rule.has_class_target || rule.targets.contains_parent_of(module) ||
      (!is_named && may_be_linear && names_class(rule.targets))) {
    return refused("it may need ", {", whose targets do not tell"});
  }
  if (!is_named && !names_class(rule.targets)) return {};
  const Index size = rule.size > 0 ? rule.size : cols;
  if (!rule.is_sylvester || !is_rotation_size(size)) {
    return refused("it needs ", {", with a size of ", size, only_sylvester});
  }
  return {.hadamard = static_cast<int>(size), .is_in_config = true};
}

Transform Transforms::of(const std::string& name, Index cols, bool is_quantised) const {
  const std::string module = module_of(name);
  Transform transform;
  if (const auto found = by_module_.find(module); found != by_module_.end()) {
    transform = found->second;
  }
  // A stack of experts is a parameter of its module, beside others that the transform may be for.
  const std::string parent = parent_of(name);
  if (const auto found = by_module_.find(parent); module == name && found != by_module_.end() &&
                                                  catalog_.find(parent) == nullptr &&
                                                  catalog_.find(parent + ".weight") == nullptr) {
    combine(transform, {.refusal = join({"it may need the transform of ", quote(parent)})});
  }
  if (const auto found = refusals_if_quantised_.find(module);
      is_quantised && found != refusals_if_quantised_.end()) {
    combine(transform, {.refusal = found->second});
  }
  bool is_rotated_by_rule = false;
  for (const Rule& rule : rules_) {
    Transform more = apply(rule, name, cols);
    if (more.hadamard != 0 && std::exchange(is_rotated_by_rule, true)) {
      more = {.refusal = "its input needs two rotations", .is_in_config = true};
    }
    combine(transform, more);
  }
  if (is_quantised || role_of(name) == Role::linear) {
    combine(transform, {.refusal = refusal_of_all_, .is_in_config = shared_.empty()});
  }
  if (transform.hadamard != 0 && cols % transform.hadamard != 0) {
    return {.refusal = join({"its rotation of ", Index{transform.hadamard}, " does not divide its ",
                             cols, " columns"}),
            .is_in_config = transform.is_in_config};
  }
  return transform;
}

Transform Transforms::of_dense(const std::string& name, const Tensor& tensor) const {
  const bool has_none = by_module_.empty() && rules_.empty() && refusal_of_all_.empty();
  if (has_none || !is_dense_weights(name, tensor) || is_stored_in(name)) return {};
  return of(name, tensor.shape.back(), false);
}

bool Transforms::is_shared_by_config(const std::string& name) const {
  return !rules_.empty() && std::ranges::binary_search(shared_, name);
}

bool is_dense_weights(const std::string& name, const Tensor& tensor) {
  const std::size_t rank = tensor.shape.size();
  return is_real(tensor.dtype) &&
         (rank == 2 ? name.ends_with(weight_suffix) : rank == 3 && has_part(name, "experts"));
}

std::string rotation_name(const std::string& matrix) {
  return module_of(matrix) + ".input_rotation";
}

std::string sylvester_bytes(int size) {
  std::string bytes;
  for (int i = 0; i < size * size; ++i) {
    bytes += static_cast<char>(sylvester_sign(i / size, i % size));
  }
  return bytes;
}

}  // namespace MXKernels::detail::files
