// Moves Views and matrices between any memory space and the host memory that calls.hpp works on.
#pragma once

#include <Kokkos_Core.hpp>
#include <string>
#include <type_traits>
#include <utility>

#include "MXKernels/convert.hpp"
#include "MXKernels/copy.hpp"
#include "MXKernels/format/block.hpp"
#include "MXKernels/io/calls.hpp"

namespace MXKernels::detail::files {

template <class Space>
inline constexpr bool host_can_access = can_access<Kokkos::DefaultHostExecutionSpace, Space>;

template <class T>
constexpr const char* dtype_of() {
  if constexpr (find_scalar_type<T>().has_value()) {
    return dtype_of(detail::scalar_type_of<T>());
  } else {
    static_assert(
        std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8,
        "MXKernels: a View in a checkpoint holds MXKernels::bfloat16, MXKernels::float16, float, "
        "double or integers; Checkpoint::bytes gives a tensor of any other dtype");
    constexpr const char* names[2][4] = {{"U8", "U16", "U32", "U64"}, {"I8", "I16", "I32", "I64"}};
    return names[std::is_signed_v<T> ? 1 : 0][std::countr_zero(sizeof(T))];
  }
}

template <class View>
ViewRecord view_record(const View& view) {
  ViewRecord record{dtype_of<typename View::non_const_value_type>(), {}, {}};
  if constexpr (View::traits::rank > 0) {
    for (int d = 0; d < static_cast<int>(View::traits::rank); ++d) {
      record.extents.push_back(static_cast<Index>(view.extent(d)));
      record.strides.push_back(static_cast<Index>(view.stride(d)));
    }
  }
  return record;
}

// Views move as plain bytes, so that the caller compiles no kernel for each type and rank.
template <class ToSpace, class FromSpace, class Exec>
void copy_bytes(const Exec& exec, void* to, const void* from, std::size_t bytes) {
  using To = Kokkos::View<char*, ToSpace, Kokkos::MemoryUnmanaged>;
  using From = Kokkos::View<const char*, FromSpace, Kokkos::MemoryUnmanaged>;
  if (bytes == 0) return;
  Kokkos::deep_copy(exec, To(static_cast<char*>(to), bytes),
                    From(static_cast<const char*>(from), bytes));
  exec.fence();
}

template <class View, std::size_t... Dimension>
View allocate_view(const std::string& label, [[maybe_unused]] const Shape& extents,
                   std::index_sequence<Dimension...> /*all*/) {
  return View(Kokkos::view_alloc(Kokkos::WithoutInitializing, label),
              static_cast<std::size_t>(extents[Dimension])...);
}

template <class View, class Exec>
View load_view(const Exec& exec, const Checkpoint& checkpoint, const Request& request) {
  using Layout = typename View::array_layout;
  using Space = typename View::memory_space;
  using Value = typename View::non_const_value_type;
  static_assert(
      int{View::traits::rank} == int{View::traits::rank_dynamic} &&
          !View::traits::memory_traits::is_unmanaged &&
          (std::is_same_v<Layout, Kokkos::LayoutRight> ||
           std::is_same_v<Layout, Kokkos::LayoutLeft>),
      "MXKernels: load allocates the View, so it must be managed, have only run-time extents, and "
      "be LayoutRight or LayoutLeft");
  const Shape extents = view_extents(checkpoint, request, dtype_of<Value>(), View::traits::rank);
  const auto view = allocate_view<typename View::non_const_type>(
      request.name, extents, std::make_index_sequence<View::traits::rank>{});
  if constexpr (host_can_access<Space>) {
    read_view(checkpoint, request, view_record(view), view.data());
  } else {
    Bytes staged(view.span() * sizeof(Value));
    read_view(checkpoint, request, view_record(view), staged.data());
    copy_bytes<Space, Kokkos::HostSpace>(exec, view.data(), staged.data(), staged.size());
  }
  return view;
}

template <class Exec, class View>
void add_view(const Exec& exec, Draft& draft, const std::string& name, const View& view) {
  using Space = typename View::memory_space;
  const ViewRecord record = view_record(view);
  [[maybe_unused]] const Index bytes = bytes_to_add(name, record, view.data());
  if constexpr (host_can_access<Space>) {
    exec.fence();
    draft.add(name, record, view.data());
  } else {
    Bytes staged(bytes);
    copy_bytes<Kokkos::HostSpace, Space>(exec, staged.data(), view.data(), staged.size());
    draft.add(name, record, staged.data());
  }
}

template <class AnyMatrix>
inline constexpr Format format_in = format_of<typename AnyMatrix::format>;

template <class HostMatrix, class AnyPlanes>
HostMatrix wrap_planes(AnyPlanes& planes) {
  using FormatType = typename HostMatrix::format;
  using Elements = typename HostMatrix::elements_type;
  using Scales = typename HostMatrix::scales_type;
  const Index blocks = blocks_in(planes.cols);
  return {Elements(reinterpret_cast<typename Elements::pointer_type>(planes.elements.data()),
                   planes.rows, blocks * FormatType::bytes_per_block),
          Scales(reinterpret_cast<typename Scales::pointer_type>(planes.scales.data()), planes.rows,
                 blocks),
          planes.rows, planes.cols};
}

template <class AnyMatrix, class Exec>
AnyMatrix from_planes(const Exec& exec, const std::string& label, const OwnedPlanes& planes) {
  using FormatType = typename AnyMatrix::format;
  const Matrix<FormatType, typename AnyMatrix::memory_space> matrix(exec, label, planes.rows,
                                                                    planes.cols);
  MXKernels::deep_copy(exec, matrix,
                       wrap_planes<ConstMatrix<FormatType, Kokkos::HostSpace>>(planes));
  exec.fence();
  return matrix;
}

template <class AnyMatrix, class Exec>
AnyMatrix load_matrix(const Exec& exec, const Checkpoint& checkpoint, const Request& request) {
  using Space = typename AnyMatrix::memory_space;
  constexpr Format format = format_in<AnyMatrix>;
  const auto [rows, cols] = matrix_extents(checkpoint, request, format);
  if constexpr (host_can_access<Space>) {
    const Matrix<typename AnyMatrix::format, Space> matrix(exec, request.name, rows, cols);
    exec.fence();  // for its zeros
    read_matrix(checkpoint, request, format, matrix.elements().data(), matrix.scales().data());
    return matrix;
  } else {
    OwnedPlanes staged = allocate_planes("MXKernels::io::load", format, rows, cols);
    read_matrix(checkpoint, request, format, staged.elements.data(), staged.scales.data());
    return from_planes<AnyMatrix>(exec, request.name, staged);
  }
}

template <class MatrixOrView, class Exec>
MatrixOrView load_any(const Exec& exec, const Checkpoint& checkpoint, const Request& request) {
  instance_of(exec);
  if constexpr (is_matrix<std::remove_const_t<MatrixOrView>>) {
    return load_matrix<MatrixOrView>(exec, checkpoint, request);
  } else {
    static_assert(AnyView<MatrixOrView>,
                  "MXKernels: name the type to load, a Matrix or a View, as in "
                  "load<Matrix<mxfp4>>(exec, checkpoint, name)");
    return load_view<MatrixOrView>(exec, checkpoint, request);
  }
}

template <class Exec, class AnyMatrix>
OwnedPlanes to_planes(const char* call, const Exec& exec, const AnyMatrix& matrix) {
  OwnedPlanes planes = allocate_planes(call, format_in<AnyMatrix>, matrix.rows(), matrix.cols());
  const auto to = wrap_planes<Matrix<typename AnyMatrix::format, Kokkos::HostSpace>>(planes);
  using Space = typename AnyMatrix::memory_space;
  if constexpr (runs_on_host<Exec> && host_can_access<Space>) {
    MXKernels::deep_copy(exec, to, matrix);
    exec.fence();
  } else {
    // A layout is undone on the host, which reads them all.
    MXKernels::deep_copy(to, create_mirror_and_copy(Kokkos::HostSpace{}, matrix));
  }
  return planes;
}

}  // namespace MXKernels::detail::files
