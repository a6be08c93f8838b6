// Converts whole blocks between scalar types, by way of floats.
#include "kernels.hpp"
#include "scalars.hpp"

namespace MXKernels::detail::x86 {
namespace {

template <class From, class To>
void copy(const From* from, int length, To* to) {
  const auto eight_at = [from](int i) {
    const Floats x = load_eight(from + i);
    if constexpr (!std::is_same_v<To, bfloat16>) return x;
    // A signalling NaN whose payload is all in its lower half would be cut short to Inf.
    return Floats(Words(x) | (Words(_mm256_cmp_ps(x, x, _CMP_UNORD_Q)) & 0x400000U));
  };
  for (int i = 0; i < length; i += 16) store_sixteen(to + i, eight_at(i), eight_at(i + 8));
}

}  // namespace

void widen_blocks(ScalarType type, const void* values, int count, FloatBlock* to, Index stride) {
  with_scalar_type(type, [=]<class Stored>(Tag<Stored>) {
    const auto* from = static_cast<const Stored*>(values);
    for (int i = 0; i < count; ++i, from += block_size) {
      for (int j = 0; j < block_size; j += 8)
        store(to[i * stride].values + j, load_eight(from + j));
    }
  });
}

void copy_blocks(ScalarType from_type, const void* from, int count, ScalarType to_type, void* to) {
  with_scalar_type(from_type, [=]<class From>(Tag<From>) {
    with_scalar_type(to_type, [=]<class To>(Tag<To>) {
      copy(static_cast<const From*>(from), count * block_size, static_cast<To*>(to));
    });
  });
}

}  // namespace MXKernels::detail::x86
