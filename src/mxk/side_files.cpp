#include "side_files.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "io/names.hpp"
#include "signals.hpp"

namespace MXKernels::detail::mxk {
namespace {

// Other copies of the weights, and what describes the input's quantisation.
bool would_be_stale(const std::string& name) {
  return files::matches_any(
      files::lower_case(name),
      {"*.safetensors", "*.index*.json", "index.json", "*.bin", "*.pt", "*.pth", "*.ckpt", "*.gguf",
       "*.onnx*", "*.h5", "*.msgpack", "*.ot", "*.tflite", "*.mlmodel", "*.npz", "*.incomplete",
       "*.part", "*quant*config.json", "recipe.yaml"});
}

// The files in or under a folder, unless one would be stale or lies behind a linked folder, which
// may form a cycle. Hidden ones do not count.
std::optional<std::set<std::filesystem::path>> fresh_files_in(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> found;
  for (std::filesystem::recursive_directory_iterator at(folder), end; at != end; ++at) {
    const std::string name = at->path().filename();
    if (name.starts_with('.')) {
      at.disable_recursion_pending();
    } else if (would_be_stale(name) || (at->is_symlink() && at->is_directory())) {
      return {};
    } else if (at->is_regular_file()) {
      found.insert(at->path());
    }
  }
  return found;
}

}  // namespace

SideFiles find_side_files(const files::Catalog& input) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::absolute(input.path()).parent_path();
  SideFiles found{.folder = folder, .copied = {}, .left_out = {}};
  const auto copy = [&](const fs::path& file) {
    found.copied.push_back(file.lexically_relative(folder));
    found.bytes += static_cast<Index>(fs::file_size(file));
  };
  std::set<std::string> own;
  for (const auto& file : input.files()) {
    own.insert(*fs::absolute(file->path()).lexically_relative(folder).begin());
  }
  for (const fs::path& entry : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    const std::string name = entry.filename();
    if (name.starts_with('.') || name == "config.json" || own.contains(name)) continue;
    std::optional<std::set<fs::path>> fresh;
    if (fs::is_directory(entry)) fresh = fresh_files_in(entry);
    if (fs::is_regular_file(entry) && !would_be_stale(name)) fresh = {entry};
    if (fresh) {
      std::ranges::for_each(*fresh, copy);
    } else {
      found.left_out.push_back(name);
    }
  }
  return found;
}

void copy_side_files(const SideFiles& side_files, OutputFolder& output) {
  constexpr Index piece_bytes = Index{2} << 20;
  for (const std::string& name : side_files.copied) {
    const files::InputFile from(side_files.folder + "/" + name);
    const files::OutputFile& to = output.add(name, from.size());
    for (Index at = 0; at < from.size(); at += piece_bytes) {
      DeferredSignals::throw_if_received(from.path());
      const std::string piece = from.text(at, smaller(piece_bytes, from.size() - at));
      to.write(at, std::ssize(piece), piece.data());
    }
    from.check_unchanged();
  }
}

}  // namespace MXKernels::detail::mxk
