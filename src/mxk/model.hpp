// What a model's config.json, names and shapes say about each of its weights.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "io/catalog.hpp"
#include "io/module_list.hpp"
#include "io/names.hpp"

namespace MXKernels::detail::mxk {

// Weights go by the name that they would have if they were not quantised.
class Model {
 public:
  // `config` is the whole of config.json, or null. It must outlive this.
  Model(const files::Catalog& input, const files::Json& config);

  bool is(std::string_view model_type) const;

  // For weights of rank 2.
  files::Role role_of(const std::string& name, Index rows) const;
  // Whether a tensor of rank 3 holds the weights of all a layer's experts.
  bool is_stack(const std::string& name, Index groups) const;
  // The part of the name that makes it a vision or audio tower's, or nothing.
  std::string tower_of(const std::string& name) const;
  // Whether the model has numbered layers, and this is in none.
  bool is_outside_layers(const std::string& name) const;
  // Whether the input's own quantization_config lists it as not to be quantised.
  bool is_excluded(const std::string& name) const;

  // Whether weights that are no MX matrix are stored as K x N. Nothing if we cannot tell.
  std::optional<bool> is_k_by_n(const std::string& name, const files::Shape& shape) const;
  // Whether the model keeps an MX matrix as K x N when it is not quantised.
  bool restores_k_by_n(const std::string& name, bool is_stack) const;
  // Notes in the metadata what restores_k_by_n must know.
  static void record_k_by_n(files::Metadata& metadata, const std::string& name, bool is_stack);

  // The names of an expert's gate, up and down projections, if transformers loads this model's
  // quantised experts only one by one.
  std::optional<std::array<const char*, 3>> names_of_projections() const;

 private:
  template <std::size_t Count>
  bool is_any(const std::string_view (&model_types)[Count]) const;
  // From the text model's part of config.json, or else from the top. 0 if none is there.
  Index number(std::initializer_list<const char*> keys) const;
  std::optional<bool> is_stack_k_by_n(const std::string& name, const files::Shape& shape) const;

  const files::Catalog& input_;
  const files::Json& config_;
  Index vocabulary_;
  Index hidden_size_;
  Index experts_;
  files::ModuleList exclusions_;
  bool has_layers_ = false;
  bool has_conv1d_ = false;
};

}  // namespace MXKernels::detail::mxk
