#include "backend.hpp"

namespace MXKernels::detail::hip {

const Backend& backend() {
  static constexpr Backend tables{.native = Packing::aiter};
  return tables;
}

}  // namespace MXKernels::detail::hip
