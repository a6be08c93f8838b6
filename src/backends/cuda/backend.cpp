#include "backend.hpp"

namespace MXKernels::detail::cuda {

const Backend& backend() {
  static constexpr Backend tables{.native = Packing::hopper};
  return tables;
}

}  // namespace MXKernels::detail::cuda
