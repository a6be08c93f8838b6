// What `mxk convert` does with each tensor. It plans one shard at a time, so that the memory used
// grows little with the number of tensors.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "commands.hpp"
#include "io/transforms.hpp"
#include "model.hpp"
#include "output_config.hpp"
#include "report.hpp"

namespace MXKernels::detail::mxk {

// What the plans of all shards add up to.
struct Findings {
  Modules modules;
  Warnings warnings;
  files::Metadata metadata;
};

class Planner {
 public:
  // Throws for a model that is quantised in a way that we cannot read.
  Planner(const files::Catalog& input, const Model& model, const ConvertOptions& options);

  files::Naming naming() const { return naming_; }
  // The output has a shard for each of the input's, and more where one has very many tensors.
  std::size_t shards() const { return shards_.size(); }
  // The plan has no metadata yet.
  Plan plan(std::size_t shard, Findings& findings) const;
  // What is known before any shard is planned.
  Findings first_findings() const;

 private:
  using Entry = std::pair<const std::string, files::Tensor>;
  class ShardPlanner;

  // Null for a tensor that is not quantised.
  const files::Pair* pair_of(const std::string& elements) const;
  // The stack that a separately stored expert's weights go back into, or nothing.
  std::string stack_to_restore(const std::string& name) const;
  void cut_into_shards();

  const files::Catalog& input_;
  const Model& model_;
  const ConvertOptions& options_;
  files::Naming naming_;
  files::Transforms transforms_;
  std::vector<files::Pair> pairs_;           // in the order of their elements' names
  std::set<const files::Tensor*> scales_;    // and whatever else is read with the elements
  std::set<std::string_view> matrix_names_;  // of those pairs
  std::vector<std::vector<const Entry*>> shards_;
};

}  // namespace MXKernels::detail::mxk
