// A launch is plain data, made without a GPU runtime, so the HIP launcher and the simulator run the
// very same ones.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

#include "arguments.hpp"

namespace MXKernels::detail::hip {

using Grid = std::array<std::uint32_t, 3>;

// The most workgroups that every runtime allows in a grid's second and third dimensions.
inline constexpr Index grid_limit = 65535;

// The functions under device/.
enum class Function : std::uint8_t {
  tile_gemm,
  large_gemm,
  general_gemm,
  sum_partials,
  sum_double_partials,
  convert,
};

struct Launch {
  Function function = Function::tile_gemm;
  int variant = 0;  // the function's template argument, if it has one
  Grid workgroups = {1, 1, 1};
  int threads = 0;
  std::variant<GemmArguments, SumArguments, ConvertArguments> arguments;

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

// A product's launches, in their order.
class Launches {
 public:
  void add(const Launch& launch) { launches_.at(count_++) = launch; }
  std::span<const Launch> all() const { return {launches_.data(), count_}; }

 private:
  std::array<Launch, 3> launches_;
  std::size_t count_ = 0;
};

}  // namespace MXKernels::detail::hip
