// The library's own view into a Matrix.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "MXKernels/detail/view_records.hpp"
#include "MXKernels/records/matrix_shape.hpp"

namespace MXKernels::detail {

namespace held {
template <class Format, class Space, bool IsConst>
class BasicMatrix;
}

template <class T>
inline constexpr bool is_matrix = false;
template <class Format, class Space, bool IsConst>
inline constexpr bool is_matrix<held::BasicMatrix<Format, Space, IsConst>> = true;

// Rows or columns, in any of the ways that Kokkos users write them.
class SliceRange {
 public:
  template <std::integral Begin, std::integral End>
  SliceRange(Begin begin, End end)
      : interval_(Interval{static_cast<Index>(begin), static_cast<Index>(end)}) {}
  template <class Pair>
    requires requires(Pair pair) { pair.first, pair.second; }
  SliceRange(const Pair& pair) : SliceRange(pair.first, pair.second) {}
  SliceRange(std::remove_const_t<decltype(Kokkos::ALL)> /*all*/) : is_all_(true) {}

  Interval within(Index size) const { return is_all_ ? Interval{0, size} : interval_; }

 private:
  // Not an optional, in which GCC sees uninitialised values and warns the caller.
  Interval interval_;
  bool is_all_ = false;
};

struct MatrixAccess {
  // Byte is const for an input.
  template <class Byte, class AnyMatrix>
  KOKKOS_FUNCTION static auto record(const AnyMatrix& matrix) {
    static_assert(is_matrix<AnyMatrix>,
                  "MXKernels: this operand must be a Matrix; allocate one and call quantize");
    static_assert(
        std::is_const_v<Byte> || !std::is_const_v<typename AnyMatrix::elements_type::value_type>,
        "MXKernels: an output must be a Matrix, not a ConstMatrix");
    const auto plane = [](const auto& view, Packing packing) {
      return Plane<Byte>{.data = reinterpret_cast<Byte*>(view.data()),
                         .pitch = static_cast<Index>(view.stride(0)),
                         .packing = packing};
    };
    return Packed<Byte>{.elements = plane(matrix.elements_, matrix.shape_.element_packing),
                        .scales = plane(matrix.scales_, matrix.shape_.scale_packing),
                        .rows = matrix.rows(),
                        .cols = matrix.cols(),
                        .format = format_of<typename AnyMatrix::format>};
  }

  template <class AnyMatrix>
  static auto slice(const AnyMatrix& matrix, SliceRange rows, SliceRange cols) {
    const PackedInput whole = record<const std::uint8_t>(matrix);
    const Slice part = slice_of(matrix.shape_, rows.within(whole.rows), cols.within(whole.cols));
    const auto cut = []<class View>(const View& view, const Subrange& subrange) -> View {
      return Kokkos::subview(view, std::pair(subrange.rows.begin, subrange.rows.end),
                             std::pair(subrange.bytes.begin, subrange.bytes.end));
    };
    AnyMatrix result;
    result.shape_ = part.shape;
    // An empty slice may begin beyond the Views.
    if (part.shape.rows == 0 || part.shape.cols == 0) return result;
    result.elements_ = cut(matrix.elements_, part.elements);
    result.scales_ = cut(matrix.scales_, part.scales);
    return result;
  }

  // Keeps the layout as it is, even another backend's native one.
  template <class MemorySpace, class AnyMatrix>
  static auto allocate_like(const AnyMatrix& matrix, const std::string& label) {
    return held::BasicMatrix<typename AnyMatrix::format, MemorySpace, false>(
        typename MemorySpace::execution_space{}, label, matrix.shape_);
  }
};

template <class From, class To>
constexpr auto require_same_format() {
  static_assert(std::is_same_v<typename From::format, typename To::format>,
                "MXKernels: these matrices must have one format; to change it, dequantize and "
                "then quantize");
}

template <class Exec, class AnyMatrix>
auto packed_input(const AnyMatrix& matrix) {
  const PackedInput record = MatrixAccess::record<const std::uint8_t>(matrix);
  require_access<Exec, typename AnyMatrix::memory_space>();
  return record;
}

template <class Exec, class AnyMatrix>
auto packed_output(const AnyMatrix& matrix) {
  const PackedOutput record = MatrixAccess::record<std::uint8_t>(matrix);
  require_access<Exec, typename AnyMatrix::memory_space>();
  return record;
}

}  // namespace MXKernels::detail
