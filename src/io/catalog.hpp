// The tensors of a checkpoint, and the files that hold them.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "MXKernels/io/tensor.hpp"
#include "files.hpp"

namespace MXKernels::detail::files {

// Each tensor's shard, as a path that stays inside the folder of the index.
std::map<std::string, std::string> parse_index(const std::string& path, std::string_view text);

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

  const Tensor* find(const std::string& name) const;
  // Throws if there is no such tensor.
  const Tensor& at(const std::string& name) const;

 private:
  void add_shards();
  void add_shard(const std::string& shard, const std::map<std::string, std::string>& shard_of);

  std::vector<std::unique_ptr<InputFile>> files_;
  Header all_;
};

}  // namespace MXKernels::detail::files
