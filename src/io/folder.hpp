// What the names of files say about a checkpoint.
#pragma once

#include <string>
#include <vector>

#include "MXKernels/format/arithmetic.hpp"

namespace MXKernels::detail::files {

// The path of a folder's index, or else of its only safetensors file.
std::string checkpoint_in(const std::string& folder);

// The path of the config.json beside a file.
std::string config_path(const std::string& file);

bool is_index(const std::string& path);

// Whether the path is named as one of several shards, as model-00001-of-00003.safetensors is.
bool is_one_of_several_shards(const std::string& path);

// Where the model of an index would be if it were one file, or nothing if its name does not tell.
// transformers prefers that file to the index.
std::string unsharded_path(const std::string& index);

// `missing` names the first of `count` shards, or all.
[[noreturn]] void fail_for_shards(const std::string& path, const std::vector<std::string>& missing,
                                  Index count, Index total);

}  // namespace MXKernels::detail::files
