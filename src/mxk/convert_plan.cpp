#include "convert_plan.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "MXKernels/format/block.hpp"
#include "io/experts.hpp"
#include "io/messages.hpp"
#include "io/real_dtypes.hpp"

namespace MXKernels::detail::mxk {
namespace {

using files::Naming;
using files::Role;

// A layer's weights, or a stack of experts'.
struct Weights {
  std::string name;  // as it would be if they were not quantised
  Source source;
  bool is_stack = false;
  bool is_stored_k_by_n = false;
  bool belongs_k_by_n = false;  // in the unquantised model
  int hadamard = 0;

  Index n() const { return is_stored_k_by_n ? source.cols : source.rows; }
  Index k() const { return is_stored_k_by_n ? source.rows : source.cols; }
};

Naming default_naming(const Model& model, Format format) {
  if (model.is("gpt_oss") && has_format(Naming::gpt_oss, format)) return Naming::gpt_oss;
  return has_format(Naming::compressed_tensors, format) ? Naming::compressed_tensors
                                                        : Naming::quark;
}

void check_method(const files::Catalog& input) {
  const std::string& method = input.quantization()["quant_method"].text;
  if (files::matches_any(method, {"", "fp8", "mxfp[48]", "fbgemm_fp8", "compressed-tensors",
                                  "quark", "modelopt", "torchao", "auto-round", "fp_quant"})) {
    return;
  }
  files::fail(input.path(), {"the model is quantised by ", files::quote(method),
                             ", which mxk cannot read; convert the original weights"});
}

bool is_llama4(const Model& model) { return model.is("llama4") || model.is("llama4_text"); }

const char* title_of(Role role) {
  switch (role) {
    case Role::linear:
      return "";
    case Role::embedding:
      return "a table of embeddings";
    case Role::head:
      return "the model's head";
    case Role::router:
      return "a router";
    case Role::norm:
      return "a norm";
  }
  __builtin_unreachable();
}

}  // namespace

class Planner::ShardPlanner {
 public:
  ShardPlanner(const Planner& whole, Findings& findings)
      : whole_(whole),
        input_(whole.input_),
        model_(whole.model_),
        options_(whole.options_),
        format_(options_.work.encoding.format),
        findings_(findings) {}

  void add(const std::string& name, const files::Tensor& tensor) {
    if (const files::Pair* pair = whole_.pair_of(name)) {
      const Source source = quantised_source(input_, *pair);
      const std::size_t rank =
          input_.at(pair->scales.empty() || !source.pair ? name : pair->scales).shape.size();
      return add_weights(pair->name, source, rank > 2 || source.groups != 1);
    }
    if (is_stray_transform(name)) {
      return plan_.add_copy(name, tensor, "a transform of no layer that mxk knows");
    }
    if (const char* reason = why_dropped(name)) {
      plan_.steps.push_back(
          {.name = name, .action = Action::drop, .source = {.tensor = &tensor}, .reason = reason});
      return;
    }
    const std::size_t rank = tensor.shape.size();
    const bool is_weights = rank == 2 ? name.ends_with(files::weight_suffix)
                                      : rank == 3 && model_.is_stack(name, tensor.shape[0]);
    if (is_weights && can_encode(tensor.dtype))
      return add_weights(name, plain_source(tensor), rank == 3);
    if (is_weights && !files::is_real(tensor.dtype)) {
      files::fail(input_.path(), name, {"it is ", tensor.dtype, ", without scales that mxk knows"});
    }
    if (is_weights) {
      if (whole_.transforms_.of_dense(name, tensor).is_needed()) {
        files::fail(input_.path(), name, {"it is F64, and its input needs a transform"});
      }
      findings_.modules.kept.insert(files::module_of(name));
    }
    plan_.add_copy(name, tensor,
                   is_weights                                 ? "F64, which mxk does not quantise"
                   : files::role_of(name) == Role::norm       ? title_of(Role::norm)
                   : files::last_part(name).ends_with("bias") ? "a bias"
                   : rank == 2 ? "not named *.weight"
                               : files::join({static_cast<Index>(rank),
                                              "-D, so not a linear layer's weights"}));
  }

  Plan finish() && {
    for (const auto& [name, values] : restored_values_) {
      if (values == files::elements_in(plan_.output.tensors.at(name).shape)) continue;
      files::fail(input_.path(), name, {"some of its experts' weights are missing"});
    }
    return std::move(plan_);
  }

 private:
  // Such as a convolution's. No weights' plan takes it into account, so it must stay.
  bool is_stray_transform(const std::string& name) const {
    if (!whole_.transforms_.is_stored_in(name)) return false;
    const auto holds_weights = [&](const std::string& other) {
      const files::Tensor* const tensor = input_.find(other);
      return whole_.matrix_names_.contains(other) ||
             (tensor != nullptr && files::is_dense_weights(other, *tensor));
    };
    const std::string& module = whole_.transforms_.module_for(name);
    return !module.empty() && !holds_weights(module) && !holds_weights(module + ".weight");
  }

  const char* why_dropped(const std::string& name) const {
    if (whole_.transforms_.is_stored_in(name)) {
      return options_.dequantizes ? "the weights now hold their transform"
                                  : "any transform that it held is recorded anew";
    }
    const bool is_stale =
        files::matches_any(files::last_part(name),
                           {"input_scale", "output_scale", "activation_scale", "*_global_scale",
                            "*_zero_point", "weight_shape", "qscale_act", "comfy_quant"}) &&
        whole_.matrix_names_.contains(files::parent_of(name) + ".weight");
    return is_stale ? "it belongs to the input's quantisation" : nullptr;
  }

  void add_weights(const std::string& name, const Source& source, bool is_stack) {
    Weights weights{.name = name, .source = source, .is_stack = is_stack};
    const files::Tensor* const namesake = input_.find(name);
    if (namesake != nullptr && namesake != source.tensor) {
      files::fail(input_.path(), name, {"it is stored both plain and quantised"});
    }
    if (source.groups > 1 && !model_.is_stack(name, source.groups)) {
      files::fail(input_.path(), name, {"it is quantised, but no matrix and no stack of experts"});
    }
    std::optional<bool> is_k_by_n = false;
    if (source.pair == nullptr) {
      is_k_by_n = model_.is_k_by_n(name, source.tensor->shape);
      weights.belongs_k_by_n = is_k_by_n == true;
    } else {
      weights.belongs_k_by_n = model_.restores_k_by_n(name, is_stack);
      // `mxk quantize` leaves such weights as it finds them.
      if (!weights.belongs_k_by_n && !is_stack && input_.quantization().is_null()) {
        is_k_by_n = model_.is_k_by_n(name, {source.rows, source.cols});
        weights.belongs_k_by_n = is_k_by_n == true;
      }
    }
    weights.is_stored_k_by_n = is_k_by_n == true;
    weights.hadamard = rotation_of(weights);

    const std::string reason = why_kept(weights, is_k_by_n.has_value());
    reason.empty() ? add_quantised(weights) : add_kept(weights, reason);
  }

  int rotation_of(const Weights& weights) const {
    const files::Transform transform =
        weights.source.is_quantised()
            ? whole_.transforms_.of(weights.name, weights.k(), true)
            : whole_.transforms_.of_dense(weights.name, *weights.source.tensor);
    if (!transform.refusal.empty()) files::fail(input_.path(), weights.name, {transform.refusal});
    if (transform.hadamard != 0 && weights.is_stored_k_by_n) {
      files::fail(input_.path(), weights.name,
                  {"it is stored as K x N, and needs a rotated input"});
    }
    return transform.hadamard;
  }

  // Empty for weights that are to be quantised.
  std::string why_kept(const Weights& weights, bool is_k_known) const {
    const std::string& name = weights.name;
    const bool is_plain = !weights.source.is_quantised();
    if (options_.dequantizes) return is_plain ? "not quantised" : "--format bf16";
    if (const std::string* pattern = first_to_cover(options_.exclude, name)) {
      return files::join({"excluded by ", files::quote(*pattern)});
    }
    const std::string scales = files::names_of_pair(name, format_, whole_.naming_).scales;
    if (is_plain && input_.find(scales) != nullptr) {
      return files::join({"the name ", files::quote(scales), " is taken"});
    }
    if (first_to_cover(options_.include, name) != nullptr) return "";
    if (!weights.is_stack) {
      const Role role = model_.role_of(name, weights.n());
      if (role != Role::linear) return title_of(role);
      if (whole_.naming_ == Naming::gpt_oss) return "gpt-oss's own format holds only experts";
    }
    if (!model_.tower_of(name).empty()) return "part of a vision or audio tower";
    if (!weights.is_stack && model_.is_outside_layers(name)) return "outside the numbered layers";
    if (is_plain && model_.is_excluded(name)) return "excluded by the model's config.json";
    if (!is_k_known) return "nothing tells which axis is K; --include takes the last";
    return "";
  }

  void add_kept(const Weights& weights, const std::string& reason) {
    const std::string stack = whole_.stack_to_restore(weights.name);
    // Quantised or not, Llama 4's experts are modules of their own under compressed-tensors.
    const bool splits = !options_.dequantizes && is_llama4(model_) && can_split(weights);
    const bool unrotates = options_.dequantizes && weights.hadamard != 0;
    if (!weights.source.is_quantised() && stack.empty() && !splits && !unrotates) {
      note_module(weights.name, weights, false);
      return plan_.add_copy(weights.name, *weights.source.tensor, reason);
    }

    Step step{.name = weights.name, .action = Action::decode, .source = weights.source};
    step.reason = options_.dequantizes ? "from " + title_of_source(weights.source)
                                       : reason + ", from " + title_of_source(weights.source);
    if (unrotates) {
      step.source.hadamard = weights.hadamard;
      step.reason += ", with its rotation undone";
    }
    const bool as_k_by_n = !splits && (weights.belongs_k_by_n || !stack.empty());
    step.transposes = as_k_by_n != weights.is_stored_k_by_n;
    if (splits) {
      split(weights, step);
    } else if (!stack.empty()) {
      restore(weights, stack, step);
    } else {
      add_whole(weights, step);
    }
    plan_.steps.push_back(std::move(step));
  }

  void add_quantised(const Weights& weights) {
    const Source& source = weights.source;
    const bool keeps_codes =
        source.pair != nullptr && source.pair->format == format_ && !weights.is_stored_k_by_n;
    Step step{
        .name = weights.name,
        .action = keeps_codes ? Action::repack : Action::encode,
        .transposes = weights.is_stored_k_by_n,
        .source = source,
        .reason = weights.is_stack ? files::join({source.groups, " experts"}) : "a linear layer"};
    if (const std::string* pattern = first_to_cover(options_.include, weights.name)) {
      step.reason = files::join({"included by ", files::quote(*pattern)});
    }
    if (source.is_quantised()) step.reason += ", from " + title_of_source(source);
    if (step.transposes) step.reason += ", transposed";
    can_split(weights) ? split(weights, step) : add_whole(weights, step);
    if (!keeps_codes) record_rule(findings_.metadata, options_.work.encoding.rule);
    warn_of_other_readers(weights);
    plan_.steps.push_back(std::move(step));
  }

  void warn_of_other_readers(const Weights& weights) {
    const auto warn = [&](const char* fault) { findings_.warnings.add(weights.name, fault); };
    const bool is_gpt_oss = whole_.naming_ == Naming::gpt_oss;
    const Role role = weights.is_stack ? Role::linear : model_.role_of(weights.name, weights.n());
    if (weights.k() % block_size != 0) {
      warn(
          "has a K that is no multiple of 32, so only MXKernels can load the model; --exclude "
          "would keep it");
    } else if (format_ == Format::mxint8) {
      warn("is MXINT8, which only MXKernels can load");
    } else if (weights.is_stack ? !is_gpt_oss && !can_split(weights)
                                : is_gpt_oss || weights.belongs_k_by_n || role == Role::router) {
      warn(
          "is in a layer that transformers cannot load quantised; MXKernels can, and --format bf16 "
          "converts it back");
    } else if (!is_gpt_oss && files::has_part(weights.name, "experts") &&
               (whole_.naming_ == Naming::quark ||
                (format_ == Format::mxfp8 && !is_llama4(model_)))) {
      warn(
          "is an expert's, which transformers loads rightly only as MXFP4 or MXFP6 with "
          "compressed-tensors' naming");
    }
  }

  std::string title_of_source(const Source& source) const {
    return source.pair != nullptr ? files::title_of(source.pair->format) : source.tensor->dtype;
  }

  bool can_split(const Weights& weights) const {
    return weights.is_stack && whole_.naming_ != Naming::gpt_oss && model_.names_of_projections() &&
           (weights.name.ends_with("experts.down_proj") ||
            (weights.name.ends_with("experts.gate_up_proj") && weights.n() % 2 == 0));
  }

  // The gate's rows come first, and then the up projection's.
  void split(const Weights& weights, Step& step) {
    const auto names = model_.names_of_projections().value_or(std::array{"", "", ""});
    const bool is_down = weights.name.ends_with("down_proj");
    const Index rows = is_down ? weights.n() : weights.n() / 2;
    for (Index expert = 0; expert < weights.source.groups; ++expert) {
      for (int half = 0; half < (is_down ? 1 : 2); ++half) {
        const std::string name = files::join({files::parent_of(weights.name), ".", expert, ".",
                                              names[is_down ? 2 : half], ".weight"});
        if (input_.find(name) != nullptr || whole_.matrix_names_.contains(name)) {
          files::fail(input_.path(), name, {"it is stored both alone and in a stack"});
        }
        Move move = add_output(name, weights, {rows, weights.k()}, step.action);
        move.group = expert;
        move.first_row = half * rows;
        move.rows = rows;
        step.moves.push_back(move);
      }
    }
    step.reason += ", stored one by one";
  }

  void add_whole(const Weights& weights, Step& step) {
    const Source& source = weights.source;
    const Index rows = step.transposes ? source.cols : source.rows;
    files::Shape shape{rows, step.cols()};
    if (weights.is_stack) shape.insert(shape.begin(), source.groups);
    Move move = add_output(weights.name, weights, shape, step.action);
    move.rows = rows;
    for (; move.group < source.groups; ++move.group, move.to_row += rows)
      step.moves.push_back(move);
    if (step.action != Action::decode && weights.belongs_k_by_n) {
      Model::record_k_by_n(findings_.metadata, weights.name, weights.is_stack);
    }
  }

  // Into Llama 4's stack, which is K x N for each expert, with the gate's columns first.
  void restore(const Weights& weights, const std::string& stack, Step& step) {
    const std::string projection = files::parent_of(weights.name);
    const std::string number = files::last_part(files::parent_of(projection));
    Index expert = -1;
    std::from_chars(number.data(), number.data() + number.size(), expert);
    const Index halves = stack.ends_with("gate_up_proj") ? 2 : 1;
    auto [found, is_new] = plan_.output.tensors.try_emplace(stack);
    files::Tensor& to = found->second;
    if (is_new) {
      const Index experts =
          std::ssize(files::names_of_experts(input_, files::parent_of(stack) + ".*"));
      to = {.dtype = "BF16", .shape = {experts, weights.k(), halves * weights.n()}};
    }
    if (input_.find(stack) != nullptr || weights.is_stack || expert < 0 || expert >= to.shape[0] ||
        to.shape != files::Shape{to.shape[0], weights.k(), halves * weights.n()}) {
      files::fail(input_.path(), weights.name, {"it does not fit the stack ", files::quote(stack)});
    }
    step.moves = {{.to = &to,
                   .rows = weights.k(),
                   .to_row = expert * weights.k(),
                   .to_col = projection.ends_with(".up_proj") ? weights.n() : 0}};
    step.reason += ", back in its stack";
    restored_values_[stack] += weights.k() * weights.n();
  }

  // Returns a move into the new tensors.
  Move add_output(const std::string& name, const Weights& weights, const files::Shape& shape,
                  Action action) {
    auto& tensors = plan_.output.tensors;
    note_module(name, weights, action != Action::decode);
    if (action == Action::decode)
      return {.to = &(tensors[name] = {.dtype = "BF16", .shape = shape})};

    const files::PairNames names = add_pair(plan_.output, name, format_, shape, whole_.naming_);
    for (const std::string& made : {names.elements, names.scales}) {
      const files::Tensor* stored = input_.find(made);
      if (stored == nullptr || stored == weights.source.tensor || whole_.scales_.contains(stored))
        continue;
      files::fail(input_.path(), weights.name, {"the name ", files::quote(made), " is taken"});
    }
    if (shape.back() % block_size != 0) {
      plan_.add_literal(
          files::shape_name(name), {.dtype = "I64", .shape = {std::ssize(shape)}},
          {reinterpret_cast<const char*>(shape.data()), shape.size() * sizeof(Index)});
    }
    return {.to = &tensors.at(names.elements), .to_scales = &tensors.at(names.scales)};
  }

  // What config.json and the rotations' tensors must say of weights with this name in the output.
  void note_module(const std::string& name, const Weights& weights, bool is_quantised) {
    if (options_.dequantizes) return;
    Modules& modules = findings_.modules;
    const std::string module = files::module_of(name);
    const bool is_embedding = !weights.is_stack && files::role_of(name) == Role::embedding;
    const std::string tower = model_.tower_of(name);
    if (is_quantised) {
      modules.has_matrices = true;
      if (files::last_part(module) == "lm_head") modules.kept.erase("lm_head");
      if (is_embedding) modules.embeddings.insert(module);
    } else if (!tower.empty() && options_.include.empty()) {
      modules.kept_towers.insert(tower);
    } else {
      modules.kept.insert(module);
    }

    const int size = weights.hadamard;
    if (size == 0) return;
    modules.by_rotation[size].insert(module);
    findings_.warnings.add(weights.name,
                           "needs a rotated input, which not every program applies; --format bf16 "
                           "undoes the rotation");
    if (whole_.naming_ == Naming::compressed_tensors) return;  // it keeps them in config.json
    plan_.add_literal(files::rotation_name(name), {.dtype = "I8", .shape = {size, size}},
                      files::sylvester_bytes(size));
  }

  const Planner& whole_;
  const files::Catalog& input_;
  const Model& model_;
  const ConvertOptions& options_;
  Format format_;
  Findings& findings_;
  Plan plan_;
  std::map<std::string, Index> restored_values_;
};

Planner::Planner(const files::Catalog& input, const Model& model, const ConvertOptions& options)
    : input_(input),
      model_(model),
      options_(options),
      naming_(options.naming.value_or(default_naming(model, options.work.encoding.format))),
      transforms_(input),
      pairs_(files::find_pairs(input)) {
  check_method(input);
  for (const files::Pair& pair : pairs_) {
    matrix_names_.insert(pair.name);
    if (!pair.scales.empty()) scales_.insert(&input.at(pair.scales));
    if (const files::Tensor* shape = input.find(files::shape_name(pair.name)))
      scales_.insert(shape);
  }
  cut_into_shards();
}

const files::Pair* Planner::pair_of(const std::string& elements) const {
  const auto found = std::ranges::lower_bound(pairs_, elements, {}, &files::Pair::elements);
  return found != pairs_.end() && found->elements == elements ? &*found : nullptr;
}

std::string Planner::stack_to_restore(const std::string& name) const {
  if (!options_.dequantizes || !is_llama4(model_)) return "";
  const std::string projection = files::parent_of(name);
  const std::string experts = files::parent_of(files::parent_of(projection));
  if (files::last_part(experts) != "experts" || !name.ends_with(files::weight_suffix)) return "";
  if (projection.ends_with(".down_proj")) return experts + ".down_proj";
  const bool is_half = projection.ends_with(".gate_proj") || projection.ends_with(".up_proj");
  return is_half ? experts + ".gate_up_proj" : "";
}

void Planner::cut_into_shards() {
  constexpr std::size_t max_tensors = 20'000;
  std::map<int, std::vector<std::vector<const Entry*>>> by_file;
  // All that goes into one stack must be in one shard.
  std::map<std::string, std::pair<int, std::size_t>> places_of_stacks;
  for (const Entry& entry : input_.tensors()) {
    if (scales_.contains(&entry.second)) continue;
    const files::Pair* pair = pair_of(entry.first);
    const std::string stack = stack_to_restore(pair != nullptr ? pair->name : entry.first);
    if (const auto place = places_of_stacks.find(stack); place != places_of_stacks.end()) {
      by_file[place->second.first][place->second.second].push_back(&entry);
      continue;
    }
    auto& shards = by_file[entry.second.file];
    if (shards.empty() || shards.back().size() >= max_tensors) shards.emplace_back();
    shards.back().push_back(&entry);
    if (!stack.empty()) places_of_stacks[stack] = {entry.second.file, shards.size() - 1};
  }
  for (auto& [file, shards] : by_file) {
    for (auto& shard : shards) shards_.push_back(std::move(shard));
  }
}

Findings Planner::first_findings() const {
  Findings findings;
  // A head that shares the embeddings' weights is a linear layer without a tensor.
  findings.modules.kept = {"lm_head"};
  if (model_.is("whisper")) findings.modules.kept.insert("proj_out");
  for (const std::string head : {"cls.predictions", "lm_head"}) {
    if (input_.find(head + ".bias") != nullptr) findings.modules.kept.insert(head + ".decoder");
  }
  for (const auto& [key, value] : input_.metadata().value_or(files::Metadata{})) {
    // ComfyUI and torchao describe their tensors there.
    const bool is_stale = key == "_quantization_metadata" || key == "tensor_names" ||
                          value.starts_with(R"({"_type")") ||
                          (options_.dequantizes && key.starts_with("mxkernels."));
    if (!is_stale) findings.metadata[key] = value;
  }
  findings.metadata.try_emplace("format", "pt");
  return findings;
}

Plan Planner::plan(std::size_t shard, Findings& findings) const {
  ShardPlanner planner(*this, findings);
  for (const Entry* entry : shards_[shard]) planner.add(entry->first, entry->second);
  return std::move(planner).finish();
}

}  // namespace MXKernels::detail::mxk
