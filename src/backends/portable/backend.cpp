#include "backend.hpp"

#include "kernels.hpp"

namespace MXKernels::detail::portable {
namespace {

template <class Problem>
std::optional<Estimate> accept(const Problem& /*problem*/, const Device& /*device*/) {
  return Estimate{};
}

template <class Problem>
constexpr Kernel<Problem> kernels[] = {
    {.name = "portable", .estimate = accept<Problem>, .launch = launch}};

constexpr Backend tables{.gemm = kernels<GemmProblem>,
                         .quantize = kernels<QuantizeProblem>,
                         .dequantize = kernels<DequantizeProblem>,
                         .repack = kernels<RepackProblem>};

}  // namespace

const Backend& backend() { return tables; }

}  // namespace MXKernels::detail::portable
