#pragma once

#include <cfenv>

namespace MXKernels::detail {

// Makes a host thread round to nearest and keep subnormals while it lives, as the rotation's bits
// need. A program that is linked with -ffast-math flushes them.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_{};
};

}  // namespace MXKernels::detail
