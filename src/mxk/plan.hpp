// What a command will do with each tensor of one output file. It follows from the headers alone.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "MXKernels/format/options.hpp"
#include "io/catalog.hpp"
#include "source.hpp"

namespace MXKernels::detail::mxk {

enum class Action : std::uint8_t {
  copy,
  drop,
  encode,
  repack,  // MX blocks that keep their codes
  decode,  // to BF16
};

// Whole rows of one group of a step's source, and their place in an output tensor.
struct Move {
  const files::Tensor* to;
  const files::Tensor* to_scales = nullptr;
  Index group = 0;
  Index first_row = 0;
  Index rows = 0;
  Index to_row = 0;  // counted through all groups
  Index to_col = 0;  // only for BF16
};

struct Step {
  std::string name;
  Action action = Action::copy;
  bool transposes = false;  // then the moves' rows are the source's columns
  Source source = {};
  std::string reason = {};
  std::vector<Move> moves = {};

  Index cols() const { return transposes ? source.rows : source.cols; }
};

// Its moves point into `output`, so it can be moved but not copied.
struct Plan {
  Plan() = default;
  Plan(Plan&&) = default;

  // These two add a tensor to `output`.
  void add_copy(const std::string& name, const files::Tensor& tensor, std::string reason);
  void add_literal(const std::string& name, const files::Tensor& tensor, std::string bytes);

  std::vector<Step> steps;
  files::Header output;
  std::map<std::string, std::string> literals;  // the bytes of small tensors that we make up
};

// Whether a pattern of the command line names the tensor, its matrix, or a module above them.
bool covers(const std::string& pattern, const std::string& name);
// The first pattern that covers the name, or null.
const std::string* first_to_cover(const std::vector<std::string>& patterns,
                                  const std::string& name);
void warn_of_idle_patterns(const files::Catalog& input, const char* option,
                           const std::vector<std::string>& patterns);

// Adds the rule to those that the metadata lists.
void record_rule(files::Metadata& metadata, ScaleRule rule);

}  // namespace MXKernels::detail::mxk
