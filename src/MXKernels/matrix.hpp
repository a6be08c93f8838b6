#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <string>
#include <type_traits>

#include "MXKernels/detail/calls.hpp"
#include "MXKernels/detail/matrix_records.hpp"
#include "MXKernels/detail/view_records.hpp"
#include "MXKernels/format/element.hpp"
#include "MXKernels/format/options.hpp"
#include "MXKernels/format/storage.hpp"
#include "MXKernels/records/matrix_shape.hpp"

namespace MXKernels {
namespace detail {

// Types that callers hold lie in a namespace without functions. Argument-dependent lookup would
// otherwise let a new helper of ours clash with one of theirs.
namespace held {

/// Matrix and ConstMatrix: a View of elements, a View of scales, and their description.
template <class Format, class Space, bool IsConst>
class BasicMatrix {
  static_assert(AnyFormat<Format>,
                "MXKernels: the format must be MXKernels::mxfp4, or another of our format tags");

  template <class T>
  using ViewOf = Kokkos::View<std::conditional_t<IsConst, const T, T>**, Kokkos::LayoutRight,
                              typename Space::memory_space>;

 public:
  using format = Format;
  using memory_space = typename Space::memory_space;
  using elements_type = ViewOf<typename Format::element_type>;
  using scales_type = ViewOf<typename Format::scale_type>;

  BasicMatrix() = default;

  /// Allocates a matrix of zeros. A `native` layout is that of `exec`. It waits for the zeros
  /// only if `exec` cannot access the memory space.
  template <class Exec>
    requires(!IsConst)
  BasicMatrix(const Exec& exec, const std::string& label, std::int64_t rows, std::int64_t cols,
              Layout layout = {})
      : BasicMatrix(exec, label,
                    shape_to_allocate(format_of<Format>, rows, cols, layout,
                                      native_packing(instance_of(exec)))) {}

  /// Wraps the caller's Views without a copy. Spare elements in a short last block must be zero.
  template <AnyView Elements, AnyView Scales>
  BasicMatrix(const Elements& elements, const Scales& scales, std::int64_t rows, std::int64_t cols,
              Layout layout = {})
      : shape_(shape_to_wrap(format_of<Format>, rows, cols, layout,
                             wrappable<elements_type>(elements), wrappable<scales_type>(scales))),
        elements_(elements),
        scales_(scales) {}

  /// A Matrix converts to a ConstMatrix.
  template <class OtherSpace, bool OtherIsConst>
    requires((IsConst || !OtherIsConst) &&
             std::is_same_v<typename OtherSpace::memory_space, memory_space>)
  KOKKOS_FUNCTION BasicMatrix(const BasicMatrix<Format, OtherSpace, OtherIsConst>& other)
      : shape_(other.shape_), elements_(other.elements_), scales_(other.scales_) {}

  KOKKOS_FUNCTION std::int64_t rows() const { return shape_.rows; }
  KOKKOS_FUNCTION std::int64_t cols() const { return shape_.cols; }
  KOKKOS_FUNCTION Layout layout() const { return shape_.layout; }
  KOKKOS_FUNCTION elements_type elements() const { return elements_; }
  KOKKOS_FUNCTION scales_type scales() const { return scales_; }

  /// The value of an element, in any layout, in code that can access the memory space.
  KOKKOS_FUNCTION float operator()(std::int64_t row, std::int64_t col) const {
#ifdef KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK
    if (row < 0 || row >= rows() || col < 0 || col >= cols()) {
      Kokkos::abort("MXKernels: an index is outside the Matrix");
    }
#endif
    return detail::load_element<float, format_of<Format>>(
        MatrixAccess::record<const std::uint8_t>(*this), row, col);
  }

 private:
  template <class, class, bool>
  friend class BasicMatrix;
  friend MatrixAccess;

  template <class Exec>
  BasicMatrix(const Exec& exec, const std::string& label, const MatrixShape& shape)
      : shape_(shape),
        elements_(allocate<elements_type>(exec, label + "::elements", allocated_elements(shape))),
        scales_(allocate<scales_type>(exec, label + "::scales", allocated_scales(shape))) {}

  template <class View, class Exec>
  static View allocate(const Exec& exec, const std::string& label, Extents extents) {
    if constexpr (can_access<Exec, memory_space>) {
      const View view(Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, label), extents.rows,
                      extents.bytes_per_row);
      run_zero_fill(instance_of(exec), view.data(), extents.rows * extents.bytes_per_row);
      return view;
    } else {
      // Nothing orders another space's work before that of `exec`, so it is waited for.
      const typename memory_space::execution_space owner;
      const View view = allocate<View>(owner, label, extents);
      owner.fence();
      return view;
    }
  }

  template <class Wanted, class View>
  static auto wrappable(const View& view) {
    static_assert(
        View::traits::rank == 2 && std::is_same_v<typename View::array_layout, Kokkos::LayoutRight>,
        "MXKernels: a Matrix wraps rank-2 Views with Kokkos::LayoutRight; name that layout, since "
        "it is not the default on GPUs");
    static_assert(
        std::is_same_v<typename View::non_const_value_type, typename Wanted::non_const_value_type>,
        "MXKernels: a Matrix wraps a View of its format's element_type (fp4x2 for mxfp4), then a "
        "View of e8m0; for plain bytes, make unmanaged Views of those types");
    static_assert(IsConst || !std::is_const_v<typename View::value_type>,
                  "MXKernels: wrap const Views in a ConstMatrix");
    static_assert(Kokkos::SpaceAccessibility<memory_space, typename View::memory_space>::assignable,
                  "MXKernels: a Matrix wraps Views in its own memory space; name theirs as its "
                  "second template argument");
    return ViewShape{.rows = static_cast<Index>(view.extent(0)),
                     .bytes_per_row = static_cast<Index>(view.extent(1)),
                     .pitch = static_cast<Index>(view.stride(0)),
                     .has_data = view.data() != nullptr};
  }

  MatrixShape shape_ = {};
  elements_type elements_;
  scales_type scales_;
};

}  // namespace held
}  // namespace detail

/// A quantised matrix. Copies are shallow.
template <class Format, class MemorySpace = Kokkos::DefaultExecutionSpace::memory_space>
using Matrix = detail::held::BasicMatrix<Format, MemorySpace, false>;

/// The same over const Views.
template <class Format, class MemorySpace = Kokkos::DefaultExecutionSpace::memory_space>
using ConstMatrix = detail::held::BasicMatrix<Format, MemorySpace, true>;

}  // namespace MXKernels
