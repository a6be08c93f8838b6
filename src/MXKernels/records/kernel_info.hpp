#pragma once

#include <cstddef>
#include <string>

namespace MXKernels {

struct KernelInfo {
  std::string name;
  /// The workspace that the kernel needs for the call.
  std::size_t workspace_bytes = 0;
};

namespace detail {

// Plans keep within it whatever the problem's size, by taking a slab of rows at a time.
inline constexpr std::size_t default_workspace_bytes = std::size_t{64} << 20;

}  // namespace detail
}  // namespace MXKernels
