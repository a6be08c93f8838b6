#include "reference_blocks.hpp"

#include <algorithm>

#include "backends/reference/codec.hpp"

namespace MXKernels::test {

ReferenceBlocks reference_blocks(const std::vector<float>& values, detail::Index cols,
                                 detail::Format format, ScaleRule rule) {
  namespace reference = detail::reference;
  const int bits = element_format(format).bits;
  ReferenceBlocks result;
  for (detail::Index first = 0, count = 0; first < std::ssize(values); first += count) {
    count = std::min<detail::Index>(32, cols - first % cols);
    reference::Values exact{};
    std::copy_n(values.begin() + first, count, exact.begin());
    const detail::UnpackedBlock block = reference::encode(exact, rule, format);
    unsigned pending = 0;
    for (int j = 0, held = 0; j < 32; ++j) {
      pending |= block.codes.code(j) << held;
      for (held += bits; held >= 8; held -= 8, pending >>= 8) {
        result.elements += static_cast<char>(pending);
      }
    }
    result.scales += static_cast<char>(block.scale);
    const reference::Values decoded = reference::decode(block, format);
    result.values.insert(result.values.end(), decoded.begin(), decoded.begin() + count);
    for (int j = 0; j < count && block.scale != 255; ++j) {
      result.signal += exact[j] * exact[j];
      result.error += (exact[j] - decoded[j]) * (exact[j] - decoded[j]);
    }
  }
  return result;
}

}  // namespace MXKernels::test
