#include "catalog.hpp"

#include <filesystem>
#include <stdexcept>
#include <utility>

#include "header.hpp"
#include "json.hpp"
#include "messages.hpp"

namespace MXKernels::detail::files {
namespace {

namespace fs = std::filesystem;

class IndexReader : public JsonReader {
 public:
  explicit IndexReader(const std::string& path) : path_(path) {}

  void visit(JsonKeys keys, const JsonValue& value) override {
    if (keys[0] != "weight_map") return;
    if (keys.size() == 1) {
      if (value.kind != JsonValue::Kind::object) fail(path_, {"weight_map is not a JSON object"});
      return;
    }
    const std::string& name = keys[1];
    if (value.kind != JsonValue::Kind::string) fail(path_, name, {"its shard is not a string"});
    if (!shard_of.emplace(name, inside_folder(name, value.text)).second) {
      fail(path_, name, {"the index lists it twice"});
    }
  }

  std::map<std::string, std::string> shard_of;

 private:
  // Links are not judged: in Hugging Face's cache, every shard is one that leaves the folder.
  std::string inside_folder(const std::string& name, std::string_view shard) const {
    constexpr std::size_t max_path_bytes = 4096;
    if (shard.empty() || shard.size() > max_path_bytes || shard.find('\0') != shard.npos) {
      fail(path_, name, {"its shard ", quote(shard), " is not a file name"});
    }
    const fs::path normal = fs::path(shard).lexically_normal();
    if (normal.has_root_path() || *normal.begin() == "..") {
      fail(path_, name, {"its shard ", quote(shard), " leaves the folder of the index"});
    }
    return normal;
  }

  const std::string& path_;
};

std::string file_to_open(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return path;
  for (const char* suffix : {".safetensors.index.json", ".safetensors"}) {
    std::vector<std::string> found;
    for (const auto& entry : fs::directory_iterator(path, error)) {
      // macOS leaves a hidden "._NAME" beside each file that it copies.
      const std::string name = entry.path().filename();
      if (name.ends_with(suffix) && !name.starts_with('.')) found.push_back(entry.path());
    }
    if (error) fail(path, {"cannot list: ", error.message()});
    if (found.size() == 1) return found[0];
    if (!found.empty()) fail(path, {"the folder holds several *", suffix, " files; name one"});
  }
  fail(path, {"the folder holds no *.safetensors file"});
}

}  // namespace

std::map<std::string, std::string> parse_index(const std::string& path, std::string_view text) {
  IndexReader reader(path);
  read_json(path, "the index", text, reader);
  if (reader.shard_of.empty()) {
    fail(path, {"this is not the index of a checkpoint: it lists no tensor under weight_map"});
  }
  return std::move(reader.shard_of);
}

Catalog::Catalog(const std::string& path) {
  files_.push_back(std::make_unique<InputFile>(file_to_open(path)));
  if (files_.front()->path().ends_with(".json")) {
    add_shards();
  } else {
    all_ = read_header(*files_.front());
  }
}

void Catalog::add_shards() {
  const InputFile& index = *files_.front();
  if (index.size() > max_json_bytes) fail(path(), {"the index is over the limit of 100 MB"});
  reject_lookalike(index);
  const auto shard_of = parse_index(path(), index.text(0, index.size()));

  std::map<std::string, std::string> first_tensor_of;
  for (const auto& [name, shard] : shard_of) first_tensor_of.try_emplace(shard, name);
  for (const auto& [shard, name] : first_tensor_of) {
    try {
      files_.push_back(std::make_unique<InputFile>(fs::path(path()).replace_filename(shard)));
    } catch (const std::runtime_error& error) {
      fail(path(), name, {"its shard ", error.what()});
    }
    add_shard(shard, shard_of);
  }
  for (const auto& [name, shard] : shard_of) {
    if (find(name) == nullptr) fail(path(), name, {"it is missing from its shard ", quote(shard)});
  }
}

// Adds the tensors of the file that was opened last. Tensors that the index forgot are kept.
void Catalog::add_shard(const std::string& shard,
                        const std::map<std::string, std::string>& shard_of) {
  Header header = read_header(*files_.back());
  for (auto& [name, tensor] : header.tensors) {
    const auto listed = shard_of.find(name);
    if (listed != shard_of.end() && listed->second != shard) continue;
    tensor.file = static_cast<int>(files_.size()) - 1;
    if (!all_.tensors.emplace(name, std::move(tensor)).second) {
      fail(path(), name, {"two shards hold it, and the index does not say which counts"});
    }
  }
  if (!all_.metadata) {
    all_.metadata = std::move(header.metadata);
  } else if (header.metadata) {
    all_.metadata->merge(*header.metadata);
  }
}

const Tensor* Catalog::find(const std::string& name) const {
  const auto found = all_.tensors.find(name);
  return found != all_.tensors.end() ? &found->second : nullptr;
}

const Tensor& Catalog::at(const std::string& name) const {
  const Tensor* tensor = find(name);
  if (tensor == nullptr) fail(path(), name, {"there is none of that name"});
  return *tensor;
}

}  // namespace MXKernels::detail::files
