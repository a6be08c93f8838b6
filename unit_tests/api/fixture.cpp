#include "fixture.hpp"

#include "core/footprint.hpp"

namespace MXKernels::test {
namespace {

using Bytes = Kokkos::View<char*, Space>;

template <class Void>
Bytes bytes_of(const Dense<Void>& matrix) {
  const Footprint bytes = footprint(matrix);
  return Bytes(const_cast<char*>(static_cast<const char*>(bytes.data)), bytes.span());
}

}  // namespace

void write_record(const DenseOutput& to, const Table& table) {
  Kokkos::fence();
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, bytes_of(to));
  DenseOutput on_host = to;
  on_host.data = host.data();
  for (Index row = 0; row < to.rows; ++row) {
    for (Index col = 0; col < to.cols; ++col) store_value(on_host, row, col, table(row, col));
  }
  Kokkos::deep_copy(bytes_of(to), host);
}

Table read_record(const DenseInput& from) {
  Kokkos::fence();
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, bytes_of(from));
  DenseInput on_host = from;
  on_host.data = host.data();
  return {from.rows, from.cols,
          [&](Index row, Index col) { return load_value<double>(on_host, row, col); }};
}

Quantized quantized_matrix(const Table& table, Layout layout) {
  const Quantized matrix(Exec{}, "matrix", table.rows, table.cols, layout);
  const auto values = view_of<Right<float>>(table);
  quantize(Exec{}, values, matrix);
  Kokkos::fence();
  return matrix;
}

Table values_of(const ConstMatrix<mxfp4, Space>& matrix) {
  const Right<float> values("values", matrix.rows(), matrix.cols());
  Kokkos::fence();
  dequantize(Exec{}, matrix, values);
  return read(values);
}

}  // namespace MXKernels::test
