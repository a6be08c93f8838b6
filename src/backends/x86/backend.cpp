#include "backend.hpp"

namespace MXKernels::detail::x86 {

const Backend& backend() {
  static constexpr Backend tables{.native = Packing::x86};
  return tables;
}

}  // namespace MXKernels::detail::x86
