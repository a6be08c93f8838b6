// A weight-only product in any one type, forward or by transposed(B).
#pragma once

#include "layer_check.hpp"

namespace MXKernels::perf {

// Each group has all of `values` as its rows of A.
template <class T>
RowMajor<T> repeated_as(const RowMajor<bfloat16>& values, std::int64_t groups) {
  RowMajor<T> copy("A", groups * values.extent(0), values.extent(1));
  for (std::size_t i = 0; i < copy.size(); ++i) {
    copy.data()[i] = T(float{values.data()[i % values.size()]});
  }
  return copy;
}

// `B` is a Matrix or a transposed one. The constructor checks the last row of C.
template <class T, class B>
struct WeightOnlyProduct {
  using Offsets = Kokkos::View<std::int64_t*, Exec::memory_space>;

  WeightOnlyProduct(const RowMajor<bfloat16>& values, const B& weights, std::int64_t n,
                    std::int64_t groups = 1)
      : a(repeated_as<T>(values, groups)),
        b(weights),
        c("C", a.extent(0), n),
        offsets("offsets", groups + 1) {
    for (std::int64_t g = 0; g <= groups; ++g) offsets(g) = g * values.extent_int(0);
    (*this)();
    check();
  }

  void operator()() const {
    if (offsets.size() == 2) return gemm(Exec{}, a, b, c, options);
    grouped_gemm(Exec{}, a, b, c, offsets, options);
  }

  // Throws unless the last row of C is `reference`'s, to about the precision of T.
  void check() const {
    constexpr double tolerance = sizeof(T) == 8 ? 1e-13 : sizeof(T) == 4 ? 1e-5 : 0x1p-7;
    const std::int64_t last = a.extent_int(0) - 1;
    const RowMajor<T> row = Kokkos::subview(a, std::pair{last, last + 1}, Kokkos::ALL);
    const RowMajor<T> expected("expected", 1, c.extent(1));
    const Offsets in_last_group("offsets", offsets.size());
    in_last_group(offsets.size() - 1) = 1;
    grouped_gemm(Exec{}, row, b, expected, in_last_group, {.kernel = "reference"});
    check_near(c, last, expected, tolerance);
  }

  RowMajor<T> a;
  B b;
  RowMajor<T> c;
  Offsets offsets;
  GemmOptions options{.workspace = Workspace(Exec{})};
};

}  // namespace MXKernels::perf
