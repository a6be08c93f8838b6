// The backend's tables, over whatever runs launches: the HIP runtime, or the simulator.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "plan.hpp"
#include "tile_shapes.hpp"

namespace MXKernels::detail::hip {

template <class Visitor>
constexpr void for_each_gemm_recipe(const Visitor& visit) {
  for (int variant = 0; std::cmp_less(variant, tile_variants.size()); ++variant) {
    visit(GemmRecipe{.variant = variant});
    if (tile_variants.at(variant).offers_split_k) {
      visit(GemmRecipe{.variant = variant, .split_k = true});
    }
  }
  for (int variant = 0; std::cmp_less(variant, large_variants.size()); ++variant) {
    visit(GemmRecipe{Function::large_gemm, variant});
  }
  for (int variant = 0; std::cmp_less(variant, general_variants.size()); ++variant) {
    visit(GemmRecipe{Function::general_gemm, variant});
    visit(GemmRecipe{Function::general_gemm, variant, /*split_k=*/true});
  }
}

// Like gfx950_fp4_16x64_fused_split_k.
class RecipeName {
 public:
  constexpr RecipeName() = default;

  constexpr explicit RecipeName(const GemmRecipe& recipe) {
    if (recipe.is_general()) {
      append("cdna_general_");
      append(recipe.general_kernel().a_type);
      append(recipe.tiling());
    } else {
      append(recipe.kernel());
    }
    if (recipe.split_k) append("_split_k");
  }

  constexpr const char* c_str() const { return text_.data(); }

 private:
  constexpr void append(const TileVariant& kernel) {
    const OperandKind a = kernel.a;
    if (kernel.mfma == Mfma::bf16) {
      append("cdna_bf16_");
    } else {
      append("gfx950_");
      append(kernel.a_format);
      if (kernel.b_format != kernel.a_format) append(kernel.b_format);
    }
    append(kernel.tiling());
    if (a == OperandKind::quantized) append("_fused");
    if (a == OperandKind::prequantized) append("_packed");
    if (a == OperandKind::weight_only) append("_weight_only");
    if (kernel.rotates && kernel.a_format == Format::mxfp4) append("_hadamard");
    if (kernel.mfma == Mfma::scaled && kernel.scale_loads == ScaleLoads::bytes) {
      append("_any_scales");
    }
  }
  constexpr void append(const Tiling& tiling) {
    append(tiling.rows);
    append("x");
    append(tiling.cols);
  }
  constexpr void append(ScalarType type) {
    append(type == ScalarType::bf16 ? "bf" : "f");
    append(static_cast<int>(8 * size_of(type)));
    append("_");
  }
  constexpr void append(std::string_view part) {
    for (const char letter : part) text_.at(size_++) = letter;
  }
  constexpr void append(Format format) {
    append(std::string_view(element_format(format).name).substr(2));  // without "mx"
    append("_");
  }
  constexpr void append(int number) {
    if (number >= 10) append(number / 10);
    text_.at(size_++) = static_cast<char>('0' + number % 10);
  }

  std::array<char, 64> text_ = {};
  std::size_t size_ = 0;
};

struct NamedRecipe {
  GemmRecipe recipe;
  RecipeName name;
};

inline constexpr auto gemm_recipes = [] {
  constexpr std::size_t count = [] {
    std::size_t seen = 0;
    for_each_gemm_recipe([&](const GemmRecipe& /*recipe*/) { ++seen; });
    return seen;
  }();
  std::array<NamedRecipe, count> recipes;
  std::size_t next = 0;
  for_each_gemm_recipe(
      [&](const GemmRecipe& recipe) { recipes.at(next++) = {recipe, RecipeName(recipe)}; });
  return recipes;
}();

inline constexpr Set<Architecture> cdna{Architecture::gfx90a, Architecture::gfx942,
                                        Architecture::gfx950};
inline constexpr Set<ScalarType> scalar_types{ScalarType::bf16, ScalarType::f16, ScalarType::f32,
                                              ScalarType::f64};
inline constexpr Set<Format> mx_formats{Format::mxfp4, Format::mxfp6,      Format::mxfp6_e3m2,
                                        Format::mxfp8, Format::mxfp8_e5m2, Format::mxint8};

constexpr GemmSignature signature_of(const GemmRecipe& recipe) {
  GemmSignature takes{.c_types = scalar_types,
                      .activations = shared_activations,
                      .features = {Feature::beta, Feature::groups}};
  if (recipe.is_general()) {
    takes.architectures = cdna;
    takes.a_kinds = {OperandKind::weight_only};
    takes.a_types = {recipe.general_kernel().a_type};
    takes.b_formats = mx_formats;
    takes.features.add(Feature::transposed_b);
    if (recipe.general_kernel().a_type == ScalarType::f64) {
      takes.c_types = {ScalarType::f64};
      takes.activations = {Activation::none, Activation::relu};
    }
    return takes;
  }
  const TileVariant& kernel = recipe.kernel();
  takes.a_kinds = {kernel.a};
  takes.a_types = {ScalarType::bf16};
  takes.a_formats = kernel.mfma == Mfma::bf16 ? mx_formats : Set{kernel.a_format};
  takes.b_formats = {kernel.b_format};
  if (kernel.rotates) takes.features.add(Feature::hadamard);
  if (is_built(kernel, false)) takes.architectures = {Architecture::gfx90a, Architecture::gfx942};
  if (is_built(kernel, true)) takes.architectures.add(Architecture::gfx950);
  return takes;
}

template <void (*Run)(std::span<const Launch>, const Context&)>
class Tables {
 public:
  static const Backend& backend() {
    static constexpr auto gemm = gemm_kernels(std::make_index_sequence<gemm_recipes.size()>{});
    static constexpr std::array quantize{pass<QuantizeProblem>(
        "cdna_quantize", {cdna, scalar_types, mx_formats, {}, {Feature::hadamard}})};
    static constexpr std::array dequantize{
        pass<DequantizeProblem>("cdna_dequantize", {cdna, {ScalarType::bf16}, mx_formats})};
    static constexpr std::array repack{pass<RepackProblem>("cdna_repack", {cdna, {}, mx_formats})};
    static constexpr Backend tables{.native = Packing::aiter,
                                    .staged_scales = Packing::aiter,
                                    .gemm = gemm,
                                    .quantize = quantize,
                                    .dequantize = dequantize,
                                    .repack = repack};
    return tables;
  }

 private:
  template <class Problem>
  static constexpr PassKernel<Problem> pass(const char* name, const PassSignature& takes) {
    return {.name = name,
            .takes = takes,
            .cost = [](const Problem& problem, const Device& device) -> std::optional<double> {
              const std::optional<Cost> cost = cost_of(problem, device);
              return cost ? std::optional(cost->microseconds) : std::nullopt;
            },
            .launch = [](const Problem& problem,
                         const Context& context) { Run(std::array{launch_of(problem)}, context); }};
  }

  template <std::size_t Number>
  static std::optional<KernelPlan> plan_recipe(const GemmProblem& problem, const Device& device) {
    const std::optional<GemmPlan> plan = plan_gemm(gemm_recipes[Number].recipe, problem, device);
    if (!plan) return {};
    return KernelPlan(plan->estimate, *plan);
  }

  static void launch_gemm(const GemmProblem& problem, const KernelPlan& plan,
                          const Context& context) {
    Run(gemm_launches(plan.choices<GemmPlan>(), problem, context.scratch.data).all(), context);
  }

  template <std::size_t... Number>
  static constexpr auto gemm_kernels(std::index_sequence<Number...> /*numbers*/) {
    return std::array{GemmKernel{gemm_recipes[Number].name.c_str(),
                                 signature_of(gemm_recipes[Number].recipe), &plan_recipe<Number>,
                                 &launch_gemm}...};
  }
};

}  // namespace MXKernels::detail::hip
