#include "plain_kernels.hpp"

#include <cuda_fp8.h>

#include <cmath>

#include "device_memory.hpp"

namespace MXKernels::perf {
namespace {

using detail::DenseOutput;
using detail::Index;

constexpr int threads = 256;
constexpr int loads_per_thread = 4;
constexpr int looping_blocks = 1024;

__global__ void read_kernel(const uint4* data, Index count, unsigned* sink) {
  uint4 values[loads_per_thread];
  for (int j = 0; j < loads_per_thread; ++j) {
    const Index i = (Index{blockIdx.x} * loads_per_thread + j) * threads + threadIdx.x;
    values[j] = i < count ? data[i] : uint4{};
  }
  unsigned hash = 0;
  for (const uint4& value : values) hash ^= value.x ^ value.y ^ value.z ^ value.w;
  if (hash == 0x9E3779B9) *sink = hash;
}

template <class Function>
__device__ void for_each_index(Index count, const Function& function) {
  for (Index i = blockIdx.x * threads + threadIdx.x; i < count; i += looping_blocks * threads) {
    function(i);
  }
}

__device__ double value_at(const DenseOutput& matrix, Index i) {
  return detail::load_value<double>(matrix, i / matrix.cols, i % matrix.cols);
}

__global__ void fp8_kernel(DenseOutput from, __nv_fp8_e4m3* to) {
  for_each_index(from.rows * from.cols,
                 [&](Index i) { to[i] = __nv_fp8_e4m3(static_cast<float>(value_at(from, i))); });
}

__global__ void copy_kernel(DenseOutput from, DenseOutput to, double factor) {
  for_each_index(to.rows * to.cols, [&](Index i) {
    detail::store_value(to, i / to.cols, i % to.cols, factor * value_at(from, i));
  });
}

__global__ void squares_kernel(DenseOutput actual, DenseOutput expected, double* squares) {
  double of_error = 0;
  double of_expected = 0;
  for_each_index(expected.rows * expected.cols, [&](Index i) {
    const double value = value_at(expected, i);
    const double error = value_at(actual, i) - value;
    of_error += error * error;
    of_expected += value * value;
  });
  atomicAdd(&squares[0], of_error);
  atomicAdd(&squares[1], of_expected);
}

}  // namespace

void read_once(cudaStream_t stream, const void* data, std::size_t bytes, void* sink) {
  const auto count = static_cast<Index>(bytes / sizeof(uint4));
  const auto blocks = static_cast<unsigned>(detail::ceil_div(count, threads * loads_per_thread));
  read_kernel<<<blocks, threads, 0, stream>>>(static_cast<const uint4*>(data), count,
                                              static_cast<unsigned*>(sink));
  check(cudaGetLastError());
}

void copy_as_fp8(cudaStream_t stream, const DenseOutput& from, void* to) {
  fp8_kernel<<<looping_blocks, threads, 0, stream>>>(from, static_cast<__nv_fp8_e4m3*>(to));
  check(cudaGetLastError());
}

void copy_values(cudaStream_t stream, const DenseOutput& from, const DenseOutput& to,
                 double factor) {
  copy_kernel<<<looping_blocks, threads, 0, stream>>>(from, to, factor);
  check(cudaGetLastError());
}

double relative_error(cudaStream_t stream, const DenseOutput& actual, const DenseOutput& expected) {
  double squares[2] = {};
  const auto on_device = device_bytes(sizeof squares);
  check(cudaMemsetAsync(on_device.get(), 0, sizeof squares, stream));
  squares_kernel<<<looping_blocks, threads, 0, stream>>>(
      actual, expected, reinterpret_cast<double*>(on_device.get()));
  check(cudaGetLastError());
  check(cudaMemcpyAsync(squares, on_device.get(), sizeof squares, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  return squares[0] == 0 ? 0 : std::sqrt(squares[0] / squares[1]);
}

}  // namespace MXKernels::perf
