#include "plan.hpp"

#include <fnmatch.h>

#include <stdexcept>

#include "MXKernels/format/block.hpp"
#include "encoder.hpp"
#include "io/conventions.hpp"
#include "io/messages.hpp"
#include "io/pairs.hpp"

namespace MXKernels::detail::mxk {
namespace {

constexpr const char* weight_suffix = ".weight";

// Other tools' lists of exclusions name layers, so a pattern may leave out ".weight".
bool matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0 ||
         fnmatch((pattern + weight_suffix).c_str(), name.c_str(), 0) == 0;
}

std::string obstacle(const files::Catalog& input, const std::string& name,
                     const files::Tensor& tensor) {
  if (!name.ends_with(weight_suffix)) return "not named *.weight";
  if (tensor.shape.size() != 2) return files::join({std::ssize(tensor.shape), "-D, not 2-D"});
  if (!can_encode(tensor.dtype)) return files::join({tensor.dtype, ", not F32, F16 or BF16"});
  if (tensor.shape[1] % block_size != 0) {
    return files::join({"K = ", tensor.shape[1], " is not a multiple of ", Index{block_size}});
  }
  if (input.find(name + "_scale") != nullptr) {
    return files::join({"the name ", files::quote(name + "_scale"), " is taken"});
  }
  return "";
}

}  // namespace

Plan make_plan(const files::Catalog& input, Format format,
               const std::vector<std::string>& exclude) {
  Plan plan;
  std::map<std::string, std::string> why_copied;
  for (const std::string& pattern : exclude) {
    bool matched = false;
    for (const auto& [name, tensor] : input.tensors()) {
      if (!matches(pattern, name) && !matches(pattern, files::matrix_name(name))) continue;
      why_copied.emplace(name, files::join({"excluded by ", files::quote(pattern)}));
      matched = true;
    }
    if (!matched) plan.unmatched_patterns.push_back(pattern);
  }

  for (const files::Pair& pair : files::find_pairs(input)) {
    if (pair.verdict == files::Pair::Verdict::matrix) {
      // The last is a float tensor beside its own quantised copy, if there is one.
      for (const auto& name : {pair.elements, pair.scales, pair.name}) {
        why_copied[name] = "already " + files::title_of(pair.format);
      }
    } else if (pair.verdict == files::Pair::Verdict::unscaled) {
      why_copied.emplace(pair.elements, files::join({"U8, and ", pair.cause}));
    } else if (pair.verdict == files::Pair::Verdict::faulty &&
               !why_copied.contains(pair.elements)) {
      throw std::runtime_error(files::complaint(input, pair) + " (--exclude copies it as it is)");
    }
  }

  plan.output.metadata = input.metadata();
  for (const auto& [name, tensor] : input.tensors()) {
    const auto known = why_copied.find(name);
    plan.steps.push_back(
        {.name = name,
         .from = &tensor,
         .why_copied = known != why_copied.end() ? known->second : obstacle(input, name, tensor)});
    if (plan.steps.back().quantizes()) {
      files::add_pair(plan.output, name, format, tensor.shape);
    } else {
      plan.output.tensors[name] = tensor;
    }
  }
  return plan;
}

}  // namespace MXKernels::detail::mxk
