#include "plan.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "encoder.hpp"
#include "io/conventions.hpp"
#include "io/names.hpp"
#include "terminal.hpp"

namespace MXKernels::detail::mxk {

void Plan::add_copy(const std::string& name, const files::Tensor& tensor, std::string reason) {
  steps.push_back({.name = name,
                   .source = {.tensor = &tensor},
                   .reason = std::move(reason),
                   .moves = {{.to = &(output.tensors[name] = tensor)}}});
}

void Plan::add_literal(const std::string& name, const files::Tensor& tensor, std::string bytes) {
  output.tensors[name] = tensor;
  literals[name] = std::move(bytes);
}

bool covers(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0 ||
         fnmatch((pattern + ".*").c_str(), name.c_str(), 0) == 0 ||
         fnmatch(pattern.c_str(), files::matrix_name(name).c_str(), 0) == 0;
}

const std::string* first_to_cover(const std::vector<std::string>& patterns,
                                  const std::string& name) {
  const auto found = std::ranges::find_if(
      patterns, [&](const std::string& pattern) { return covers(pattern, name); });
  return found != patterns.end() ? &*found : nullptr;
}

void warn_of_idle_patterns(const files::Catalog& input, const char* option,
                           const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    const auto is_covered = [&](const auto& entry) { return covers(pattern, entry.first); };
    if (std::ranges::any_of(input.tensors(), is_covered)) continue;
    tell("warning", {option, " ", files::quote(pattern),
                     " matches no tensor; a pattern covers a whole name, as '*embed*' does"});
  }
}

void record_rule(files::Metadata& metadata, ScaleRule rule) {
  files::add_to_list(metadata["mxkernels.scale_rule"], name_of(rule));
}

}  // namespace MXKernels::detail::mxk
