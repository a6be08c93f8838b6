// The tensors of a checkpoint, and the files that hold them.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "MXKernels/io/tensor.hpp"
#include "declarations.hpp"
#include "files.hpp"
#include "json_tree.hpp"

namespace MXKernels::detail::files {

// Each tensor's shard, as a path that stays inside the folder of the index.
std::map<std::string, std::string> parse_index(const std::string& path, std::string_view text);

Json read_config(const std::string& path);

class Catalog {
 public:
  // Opens a safetensors file, an index file (*.json), or a folder with one of either.
  explicit Catalog(const std::string& path);

  // The path of the index if there is one, or else of the only file.
  const std::string& path() const { return files_.front()->path(); }
  // All the files, with the index.
  const std::vector<std::unique_ptr<InputFile>>& files() const { return files_; }
  const InputFile& file_of(const Tensor& tensor) const { return *files_[tensor.file]; }

  const std::map<std::string, Tensor>& tensors() const { return all_.tensors; }
  // The metadata of all shards. Where they disagree, the first by name counts.
  const std::optional<Metadata>& metadata() const { return all_.metadata; }
  // That part of the config.json beside the files, or null.
  const Json& quantization() const { return quantization_; }
  const Declarations& declarations() const { return declarations_; }

  const Tensor* find(const std::string& name) const;
  // Throws if there is no such tensor.
  const Tensor& at(const std::string& name) const;
  // A copy of a small tensor's bytes.
  std::string contents(const Tensor& tensor) const;

 private:
  void reject_second_model() const;
  void add_shards();
  void add_shard(const std::string& shard, const std::map<std::string, std::string>& shard_of);

  std::vector<std::unique_ptr<InputFile>> files_;
  Header all_;
  Json quantization_;
  Declarations declarations_;
};

}  // namespace MXKernels::detail::files
