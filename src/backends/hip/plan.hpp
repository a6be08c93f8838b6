// A problem as the launches that solve it. Plans are plain data, made without a GPU runtime, so the
// HIP launcher and the simulator run the very same ones.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

#include "arguments.hpp"
#include "backends/backend.hpp"
#include "cost.hpp"
#include "large_shapes.hpp"
#include "tile_shapes.hpp"

namespace MXKernels::detail::hip {

// The functions under device/.
enum class Function : std::uint8_t {
  tile_gemm,
  large_gemm,
  sum_partials,
  quantize_rows,
  quantize_strided,
  repack,
};

struct Launch {
  Function function = Function::tile_gemm;
  int variant = 0;  // the function's template argument, if it has one
  std::array<std::uint32_t, 3> workgroups = {1, 1, 1};
  int threads = 0;
  // Empty at first, since every call makes a plan for every kernel that it might choose.
  std::variant<std::monostate, GemmArguments, SumArguments, ConvertArguments> arguments;

  std::span<const std::byte> argument_bytes() const {
    const auto bytes = [](const auto& record) -> std::span<const std::byte> {
      return std::as_bytes(std::span(&record, 1));
    };
    return std::visit(bytes, arguments);
  }

  // Where each of the kernel's parameters starts. A kernel that preloads nothing has only the
  // first.
  std::array<void*, preloaded_parameters + 1> parameters() const {
    std::array<void*, preloaded_parameters + 1> starts{};
    for (std::size_t i = 0; i < starts.size(); ++i) {
      starts.at(i) = const_cast<std::byte*>(argument_bytes().data()) + i * sizeof(std::uint64_t);
    }
    return starts;
  }
};

// The most workgroups that every runtime allows in a grid's second and third dimensions.
inline constexpr Index grid_limit = 65535;

class Plan {
 public:
  // A plan that is made only for its estimate needs no workspace.
  explicit Plan(std::byte* workspace) : workspace_(workspace) {}

  void add(const Launch& launch, const Cost& cost) {
    demands_.at(count_) = cost.demand;
    launches_.at(count_++) = launch;
    estimate_.cost += cost.microseconds;
  }

  std::uint8_t* reserve(Index bytes) {
    const std::size_t offset = estimate_.workspace_bytes;
    estimate_.workspace_bytes += round_up(bytes, Scratch::alignment);
    return workspace_ == nullptr ? nullptr : reinterpret_cast<std::uint8_t*>(workspace_ + offset);
  }

  std::span<const Launch> launches() const { return {launches_.data(), count_}; }
  std::span<const Demand> demands() const { return {demands_.data(), count_}; }
  const Estimate& estimate() const { return estimate_; }

 private:
  std::byte* workspace_;
  std::array<Launch, 3> launches_;
  std::array<Demand, 3> demands_;
  std::size_t count_ = 0;
  Estimate estimate_;
};

// One of the named ways to run a GEMM.
struct GemmRecipe {
  bool is_large = false;
  int variant = 0;  // a row of large_variants or of tile_variants
  bool split_k = false;

  constexpr const TileVariant& kernel() const {
    return is_large ? large_variants.at(variant) : tile_variants.at(variant);
  }
};

// Each returns false if the kernels cannot run the problem, and the plan is then of no use.
bool add_gemm(Plan& plan, const GemmRecipe& recipe, const GemmProblem& problem,
              const Device& device);
bool add_quantize(Plan& plan, const QuantizeProblem& problem, const Device& device);
bool add_repack(Plan& plan, const RepackProblem& problem, const Device& device);
bool add_repack_of_scales(Plan& plan, const RepackProblem& problem, const Device& device);

}  // namespace MXKernels::detail::hip
