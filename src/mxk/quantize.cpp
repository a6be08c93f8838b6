#include <cstdio>
#include <filesystem>
#include <stdexcept>

#include "MXKernels/format/block.hpp"
#include "commands.hpp"
#include "io/folder.hpp"
#include "io/transforms.hpp"
#include "model.hpp"
#include "report.hpp"
#include "signals.hpp"
#include "terminal.hpp"

namespace MXKernels::detail::mxk {
namespace {

void check_destination(const files::Catalog& input, const std::string& out) {
  namespace fs = std::filesystem;
  for (const auto& file : input.files()) {
    if (file->is_at(out)) files::fail(out, {"OUT is a file of IN; quantising cannot be undone"});
  }
  const std::string rival = files::unsharded_path(input.path());
  std::error_code error;
  if (!rival.empty() && fs::weakly_canonical(fs::absolute(rival), error) ==
                            fs::weakly_canonical(fs::absolute(out, error), error)) {
    files::fail(out, {"beside IN's index, a file of this name is a second model; choose another"});
  }
  if (files::is_index(out) || out.ends_with('/')) {
    files::fail(out, {"OUT is one safetensors file, even for a sharded IN; mxk convert writes a ",
                      "folder"});
  }
  const std::string extension = files::lower_case(fs::path(out).extension());
  if (extension == ".gguf") files::fail(out, {"mxk writes safetensors, not GGUF"});
  if (files::matches_any(extension, {".bin", ".pt", ".pth", ".ckpt", ".onnx", ".np[yz]", ".h5"})) {
    tell("warning", {files::quote(out), " will be a safetensors file, whatever its name says"});
  }
}

// Why a tensor cannot be quantised, or nothing.
std::string obstacle(const files::Catalog& input, const std::string& name,
                     const files::Tensor& tensor) {
  if (!name.ends_with(files::weight_suffix)) return "not named *.weight";
  if (tensor.shape.size() != 2) return files::join({std::ssize(tensor.shape), "-D, not 2-D"});
  if (!can_encode(tensor.dtype)) return files::join({tensor.dtype, ", not F32, F16 or BF16"});
  if (tensor.shape[1] % block_size != 0) {
    return files::join({"K = ", tensor.shape[1], " is not a multiple of ", Index{block_size}});
  }
  const std::string scales = files::names_of_pair(name, Format::mxfp4, files::Naming::own).scales;
  if (input.find(scales) != nullptr) {
    return files::join({"the name ", files::quote(scales), " is taken"});
  }
  return "";
}

// A plan takes several times the memory of its header, so one that cannot be written is not made.
void check_header_size(const files::Catalog& input, const QuantizeOptions& options) {
  constexpr Index shortest_entry = 46;  // apart from its name and its offsets
  Index bytes = 0;
  Index data = 0;
  for (const auto& [name, tensor] : input.tensors()) {
    const bool is_pair =
        obstacle(input, name, tensor).empty() && first_to_cover(options.exclude, name) == nullptr;
    const Index offsets = 2 * std::ssize(std::to_string(data));
    bytes += (is_pair ? 2 : 1) * (std::ssize(name) + shortest_entry + offsets);
    data += tensor.bytes / 8;
  }
  if (bytes <= files::max_json_bytes) return;
  files::fail(options.out, {"the header for ", std::ssize(input.tensors()),
                            " tensors would be over the limit of 100 MB"});
}

// OUT has no config.json, so it must hold any rotation that only IN's tells of.
void keep_transform(const files::Catalog& input, const std::string& name,
                    const files::Transform& transform, Plan& plan) {
  if (!transform.is_in_config) return;
  if (!transform.refusal.empty()) {
    files::fail(input.path(), name, {transform.refusal, "; OUT would not tell of that"});
  }
  const int size = transform.hadamard;
  plan.add_literal(files::rotation_name(name), {.dtype = "I8", .shape = {size, size}},
                   files::sylvester_bytes(size));
}

Plan make_plan(const files::Catalog& input, const QuantizeOptions& options) {
  using Verdict = files::Pair::Verdict;
  const files::Transforms transforms(input);
  Plan plan;
  std::map<std::string, std::string> why_copied;
  for (const files::Pair& pair : files::find_pairs(input)) {
    if (pair.verdict == Verdict::matrix) {
      // The last is a float tensor beside its own quantised copy, if there is one.
      for (const auto& name : {pair.elements, pair.scales, pair.name}) {
        why_copied[name] = "already " + files::title_of(pair.format);
      }
      keep_transform(input, pair.name, transforms.of(pair.name, pair.cols, true), plan);
    } else if (first_to_cover(options.exclude, pair.elements) != nullptr) {
      continue;
    } else if (pair.verdict == Verdict::unscaled) {
      why_copied.emplace(pair.elements, files::join({"U8, and ", pair.cause}));
    } else if (pair.verdict == Verdict::faulty || pair.is_declared_foreign) {
      throw std::runtime_error(files::complaint(input, pair) + " (--exclude copies it as it is)");
    }
  }

  plan.output.metadata = input.metadata();
  const Encoding encoding = options.work.encoding;
  for (const auto& [name, tensor] : input.tensors()) {
    keep_transform(input, name, transforms.of_dense(name, tensor), plan);
    const std::string* const pattern = first_to_cover(options.exclude, name);
    std::string reason = why_copied.contains(name) ? why_copied.at(name)
                         : pattern != nullptr
                             ? files::join({"excluded by ", files::quote(*pattern)})
                         : transforms.is_stored_in(name) ? "a transform of its layer"
                                                         : obstacle(input, name, tensor);
    if (transforms.is_shared_by_config(name)) {
      plan.steps.push_back({.name = name,
                            .action = Action::drop,
                            .source = {.tensor = &tensor},
                            .reason = "each layer has its own input_rotation now"});
    } else if (!reason.empty()) {
      plan.add_copy(name, tensor, std::move(reason));
    } else {
      const files::PairNames names = add_pair(plan.output, name, encoding.format, tensor.shape);
      const Move move{.to = &plan.output.tensors.at(names.elements),
                      .to_scales = &plan.output.tensors.at(names.scales),
                      .rows = tensor.shape[0]};
      plan.steps.push_back({.name = name,
                            .action = Action::encode,
                            .source = plain_source(tensor),
                            .moves = {move}});
      if (!plan.output.metadata) plan.output.metadata.emplace();
      record_rule(*plan.output.metadata, encoding.rule);
    }
  }
  return plan;
}

std::vector<Loss> write_output(const files::Catalog& input, const Plan& plan,
                               const files::Outline& outline, const QuantizeOptions& options) {
  const DeferredSignals signals;
  files::OutputFile output(options.out, outline.file_bytes);
  Progress progress(file_bytes(input));
  std::vector<Loss> losses =
      write_file(input, plan, outline, options.work, output, [&](Index bytes) {
        DeferredSignals::throw_if_received(options.out);
        progress.add_done(bytes);
      });
  for (const auto& file : input.files()) file->check_unchanged();
  progress.show("Waiting for the disk");
  output.flush();
  DeferredSignals::throw_if_received(options.out);
  output.commit();
  return losses;
}

// It serves only the warnings, so one that is missing or broken is no error.
files::Json optional_config(const files::Catalog& input) {
  try {
    return files::read_config(files::config_path(input.path()));
  } catch (const std::runtime_error&) {
    return {};
  }
}

// Where `convert` would have chosen otherwise.
void warn_of_choices(const files::Catalog& input, const Plan& plan) {
  const files::Json config = optional_config(input);
  const Model model(input, config);
  Warnings warnings;
  for (const Step& step : plan.steps) {
    const files::Tensor& tensor = *step.source.tensor;
    if (step.action == Action::copy && can_encode(tensor.dtype) && tensor.shape.size() == 3 &&
        model.is_stack(step.name, tensor.shape[0])) {
      warnings.add(step.name, "looks like stacked experts, which only mxk convert quantises");
    }
    if (step.action != Action::encode) continue;
    const files::Role role = model.role_of(step.name, tensor.shape[0]);
    if (role == files::Role::embedding) {
      warnings.add(step.name, "looks like a table of embeddings; --exclude would keep it");
    } else if (role == files::Role::head) {
      warnings.add(step.name, "looks like the model's head; --exclude would keep it");
    } else if (role == files::Role::router) {
      warnings.add(step.name,
                   "looks like a router, whose choices will change; --exclude would keep it");
    } else if (model.is_k_by_n(step.name, tensor.shape) == true) {
      warnings.add(step.name,
                   "looks stored as K x N, so its blocks run along N and gemm would take its "
                   "transpose; mxk convert transposes it");
    }
  }
  warnings.print();
}

}  // namespace

int quantize_command(const QuantizeOptions& options) {
  const files::Catalog input(options.in);
  check_destination(input, options.out);
  check_header_size(input, options);
  warn_of_idle_patterns(input, "--exclude", options.exclude);
  Plan plan = make_plan(input, options);
  const files::Outline outline = files::lay_out(options.out, plan.output);
  Report report(options.work.encoding.format);
  report.add(plan, write_output(input, plan, outline, options));

  report.print_tensors();
  const Index before = file_bytes(input);
  std::puts(
      files::join({"Quantised ", report.count(Action::encode), " of ", std::ssize(plan.steps),
                   " tensors: ", size_text(before), " became ", size_text(outline.file_bytes),
                   ", saving ", size_text(larger<Index>(before - outline.file_bytes, 0)), "."})
          .c_str());
  warn_of_choices(input, plan);
  report.print_warnings();
  return 0;
}

}  // namespace MXKernels::detail::mxk
