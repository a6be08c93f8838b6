// What must be done to a layer's input or output for its stored weights to give the right result.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "catalog.hpp"
#include "module_list.hpp"

namespace MXKernels::detail::files {

struct Transform {
  int hadamard = 0;           // the size of the library's rotation that the input needs
  std::string refusal = {};   // names any other transform
  bool is_in_config = false;  // so the tensors alone do not tell of it

  bool is_needed() const { return hadamard != 0 || !refusal.empty(); }
};

class Transforms {
 public:
  explicit Transforms(const Catalog& catalog);

  // For the weights of that name, with K columns.
  Transform of(const std::string& name, Index cols, bool is_quantised) const;
  // Nothing for a tensor that is not the unquantised weights of a layer.
  Transform of_dense(const std::string& name, const Tensor& tensor) const;
  // Whether the tensor holds a transform, and so is no layer's weights.
  bool is_stored_in(const std::string& name) const { return tensors_.contains(name); }
  // The module that such a tensor is for. Empty if it is for many.
  const std::string& module_for(const std::string& name) const { return tensors_.at(name); }
  // Whether it holds one for many layers, and so means nothing without config.json's list of them.
  bool is_shared_by_config(const std::string& name) const;

 private:
  // A transform that config.json gives to some modules.
  struct Rule {
    std::string title;
    ModuleList targets;
    ModuleList ignored = ModuleList();
    Index size = 0;  // of Sylvester's matrix, or 0 for all of K
    bool is_sylvester = false;
    bool has_class_target = false;  // other than Linear and Embedding
  };

  void add_stored(const std::string& name, const Tensor& tensor);
  void add_compressed_tensors(const Json& groups);
  void add_quark(const Json& rotation);
  static Transform apply(const Rule& rule, const std::string& name, Index cols);

  const Catalog& catalog_;
  std::map<std::string, std::string> tensors_;  // each with its module
  std::vector<std::string> shared_;             // each stored once for many layers
  std::map<std::string, Transform> by_module_;
  std::map<std::string, std::string> refusals_if_quantised_;
  std::vector<Rule> rules_;
  std::string refusal_of_all_;
};

// Whether of_dense takes the tensor for a layer's weights.
bool is_dense_weights(const std::string& name, const Tensor& tensor);

// The tensor in which we record a rotation, as Quark does: Sylvester's matrix of 1 and -1, as I8.
std::string rotation_name(const std::string& matrix);
std::string sylvester_bytes(int size);

constexpr bool is_rotation_size(Index size) { return size == 32 || size == 64 || size == 128; }

}  // namespace MXKernels::detail::files
