#pragma once

#include <sstream>
#include <stdexcept>

namespace MXKernels::detail {

// Throws for a caller's mistake, with the parts of the reason written one after another.
template <class... Parts>
[[noreturn]] void reject(const char* call, const Parts&... reason) {
  std::ostringstream message;
  message << call << ": ";
  (message << ... << reason);
  throw std::invalid_argument(message.str());
}

}  // namespace MXKernels::detail
