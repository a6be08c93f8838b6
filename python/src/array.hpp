// Any library's array, seen through DLPack without a copy.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <optional>
#include <string>

#include "MXKernels/format/dense.hpp"
#include "place.hpp"

namespace MXKernels::detail::python {

namespace nb = nanobind;
using Code = nb::dlpack::dtype_code;

// A type of element that we can read, write or store.
struct Dtype {
  const char* name;     // as NumPy, ml_dtypes and torch spell it
  const char* in_file;  // as safetensors does
  nb::dlpack::dtype dlpack;
  std::optional<ScalarType> scalar = {};

  constexpr Index bytes() const { return dlpack.bits * dlpack.lanes / 8; }
  constexpr bool is(Code code) const { return dlpack.code == static_cast<std::uint8_t>(code); }
};

const Dtype& dtype_named(const char* call, std::string_view name);
const Dtype& dtype_for(ScalarType type);

// DLPack's table of C functions, which a library may offer beside __dlpack__.
struct ExchangeApi;

class Array {
 public:
  enum class Access : std::uint8_t { read, write, write_if_possible };

  Array() = default;
  // Throws TypeError for what is no array, and ValueError for one that no kernel could address.
  Array(const char* call, const char* name, nb::handle object, Access access);

  void* data() const { return const_cast<void*>(tensor_.data()); }
  const Dtype& dtype() const { return *dtype_; }
  std::size_t rank() const { return tensor_.ndim(); }
  Index extent(std::size_t axis) const { return static_cast<Index>(tensor_.shape(axis)); }
  Index stride(std::size_t axis) const { return tensor_.stride(axis); }
  bool is_writable() const { return is_writable_; }
  int gpu() const { return gpu_; }

  // Equal for the arrays of one library, and null if that cannot name its stream.
  const ExchangeApi* library() const { return exchange_; }
  Place place() const;

 private:
  bool import(nb::handle object, Access access);

  nb::ndarray<nb::ro> tensor_;
  const Dtype* dtype_ = nullptr;
  const ExchangeApi* exchange_ = nullptr;
  int gpu_ = no_gpu;
  bool is_writable_ = false;
};

// Such as "cpu" or "cuda:0".
std::string device_name(int gpu);

// An uninitialised, contiguous array in the library and on the device of `like`.
nb::object empty_like(nb::handle like, Index rows, Index cols, nb::handle dtype);

// The same, for a library that we cannot allocate in. The result only speaks DLPack.
nb::object empty_dlpack(nb::handle like, Index rows, Index cols, std::string_view dtype);

}  // namespace MXKernels::detail::python
