// The config.json of a converted model.
#pragma once

#include <map>
#include <set>
#include <string>

#include "encoder.hpp"
#include "io/conventions.hpp"
#include "io/json_tree.hpp"

namespace MXKernels::detail::mxk {

// What a quantization_config must say of the output's modules.
struct Modules {
  bool has_matrices = false;
  std::set<std::string> kept;         // linear layers that are not quantised
  std::set<std::string> kept_towers;  // the parts of names that make whole towers so
  std::set<std::string> embeddings;   // those that are quantised
  std::map<int, std::set<std::string>> by_rotation;
};

// Whether the naming's own tools have a name for the format.
bool has_format(files::Naming naming, Format format);

// The input's config.json, with a new quantization_config, or none if there are no matrices.
files::Json output_config(files::Json config, const Modules& modules, files::Naming naming,
                          Encoding encoding);

}  // namespace MXKernels::detail::mxk
