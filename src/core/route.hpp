// A route is the passes that stand round a kernel, to give it a problem that it takes:
//
//     A --quantize--> packed --to_bf16 or to_f32--> dense --> KERNEL --> floats --epilogue--> C
//
// Each is optional. What lies between two of them is in the workspace, for one slab of rows.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "backends/backend.hpp"

namespace MXKernels::detail {

struct Route {
  bool quantizes = false;
  // A packed A becomes a weight-only one of this type. A dense one is copied, and rotated
  // if it asks for that, and keeps its kind.
  std::optional<ScalarType> dense_type = {};
  bool has_epilogue = false;

  bool operator==(const Route&) const = default;
};

// Whether the route has something to do for this A, and changes none of its values.
bool suits(const Route& route, const Operand& a);

// Like "quantize+to_bf16+KERNEL+epilogue".
std::string name_of(const Route& route, std::string_view kernel);

struct RouteAndKernel {
  Route route;
  std::string_view kernel;
};

RouteAndKernel parse_name(std::string_view name);

// One slab's work, in the order in which it runs.
struct Steps {
  std::optional<RebaseProblem> rebase = {};
  std::optional<QuantizeProblem> quantize = {};
  std::optional<DequantizeProblem> dequantize = {};
  std::optional<CopyProblem> copy = {};
  GemmProblem product;
  std::optional<EpilogueProblem> epilogue = {};
  std::size_t staged_bytes = 0;  // at the start of the workspace; the kernel's own follow
};

// The rows of a packed A may be cut only at multiples of this, whatever its layout.
inline constexpr Index packed_slab_alignment = 32;

// With a null workspace, as in planning, all that is staged is at null.
Steps steps_for(const GemmProblem& whole, const Route& route, Interval rows, const Backend& backend,
                std::byte* workspace);

}  // namespace MXKernels::detail
