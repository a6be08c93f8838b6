#pragma once

#include <Kokkos_Core.hpp>
#include <type_traits>

#include "MXKernels/detail/matrix_records.hpp"
#include "MXKernels/format/element.hpp"
#include "MXKernels/matrix.hpp"
#include "MXKernels/transposed.hpp"

namespace MXKernels {
namespace detail {

template <class View>
inline constexpr bool holds_reals =
    find_scalar_type<typename View::non_const_value_type>().has_value();

template <class View>
concept RealVector = AnyView<View> && View::traits::rank == 1 && holds_reals<View>;

template <class View>
using SumOf = RealFor<typename View::non_const_value_type>;

// y(i) = the sum of term(i, j) for j up to `terms`. Threads share i, and their vector lanes j.
template <class Real, class Team, class Y, class Term>
KOKKOS_INLINE_FUNCTION void team_sums(const Team& team, const Y& y, Index terms, const Term& term) {
  team.team_barrier();
  Kokkos::parallel_for(Kokkos::TeamThreadRange(team, Index(y.extent(0))), [&](Index i) {
    Real total = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, terms), [&](Index j, Real& sum) { sum += term(i, j); },
        total);
    Kokkos::single(Kokkos::PerThread(team),
                   [&] { y(i) = detail::round_to<typename Y::value_type>(total); });
  });
  team.team_barrier();
}

template <class X, class Y>
KOKKOS_INLINE_FUNCTION auto check_vectors(const X& x, const Y& y, Index rows, Index cols) {
  static_assert(RealVector<X> && RealVector<Y> && !std::is_const_v<typename Y::value_type>,
                "MXKernels: team_gemv takes rank-1 Views of MXKernels::bfloat16, "
                "MXKernels::float16, float or double, and y must not be const");
  if (Index(x.extent(0)) != cols || Index(y.extent(0)) != rows) {
    Kokkos::abort(
        "MXKernels::team_gemv: x needs an entry for each column of B, and y for each row");
  }
}

}  // namespace detail

/// y = B * x, by all the threads and vector lanes of a team, inside the caller's kernel. x is never
/// rounded, and must not overlap y. It begins and ends with a barrier, so calls can follow each
/// other.
template <class Team, class Format, class Space, bool IsConst, class X, class Y>
KOKKOS_INLINE_FUNCTION void team_gemv(const Team& team,
                                      const detail::held::BasicMatrix<Format, Space, IsConst>& b,
                                      const X& x, const Y& y) {
  using detail::Index;
  detail::check_vectors(x, y, b.rows(), b.cols());
  using Real = detail::SumOf<X>;
  constexpr detail::Format format = detail::format_of<Format>;
  const auto matrix = detail::MatrixAccess::record<const std::uint8_t>(b);
  detail::team_sums<Real>(team, y, detail::blocks_in(b.cols()), [&](Index row, Index block) {
    const auto stored = detail::load_block<format>(matrix, row, block);
    const Index first = block * detail::block_size;
    Real sum = 0;
    for (int j = 0; j < detail::block_size; ++j) {
      if (first + j >= matrix.cols) break;
      sum += detail::decode_element<Real, format>(stored.codes.code(j), stored.scale) *
             static_cast<Real>(x(first + j));
    }
    return sum;
  });
}

/// The same for transposed(B).
template <class Team, class AnyMatrix, class X, class Y>
KOKKOS_INLINE_FUNCTION void team_gemv(const Team& team,
                                      const detail::held::Transposed<AnyMatrix>& b, const X& x,
                                      const Y& y) {
  using detail::Index;
  detail::check_vectors(x, y, b.matrix.cols(), b.matrix.rows());
  using Real = detail::SumOf<X>;
  constexpr detail::Format format = detail::format_of<typename AnyMatrix::format>;
  const auto matrix = detail::MatrixAccess::record<const std::uint8_t>(b.matrix);
  detail::team_sums<Real>(team, y, matrix.rows, [&](Index col, Index row) {
    return detail::load_element<Real, format>(matrix, row, col) * static_cast<Real>(x(row));
  });
}

}  // namespace MXKernels
