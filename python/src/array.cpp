#include "array.hpp"

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "core/errors.hpp"
#include "runtime.hpp"

namespace MXKernels::detail::python {

// The part of DLPack 1.3's binary interface that nanobind lacks.
struct ExchangeApi {
  struct TensorHead {
    std::uint32_t major_version;
    std::uint32_t minor_version;
    void* manager;
    void (*deleter)(TensorHead* self);
  };

  std::uint32_t major_version;
  std::uint32_t minor_version;
  const ExchangeApi* older;
  void* allocator;
  int (*managed_tensor_from_py_object_no_sync)(void* object, TensorHead** tensor);
  void* managed_tensor_to_py_object_no_sync;
  void* dltensor_from_py_object_no_sync;
  int (*current_work_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

namespace {

constexpr nb::dlpack::dtype coded(Code code, std::uint8_t bits, std::uint16_t lanes = 1) {
  return {.code = static_cast<std::uint8_t>(code), .bits = bits, .lanes = lanes};
}

constexpr Dtype dtypes[] = {
    {"bfloat16", "BF16", coded(Code::Bfloat, 16), ScalarType::bf16},
    {"float32", "F32", coded(Code::Float, 32), ScalarType::f32},
    {"float16", "F16", coded(Code::Float, 16), ScalarType::f16},
    {"float64", "F64", coded(Code::Float, 64), ScalarType::f64},
    {"uint8", "U8", coded(Code::UInt, 8)},
    {"uint16", "U16", coded(Code::UInt, 16)},
    {"uint32", "U32", coded(Code::UInt, 32)},
    {"uint64", "U64", coded(Code::UInt, 64)},
    {"int8", "I8", coded(Code::Int, 8)},
    {"int16", "I16", coded(Code::Int, 16)},
    {"int32", "I32", coded(Code::Int, 32)},
    {"int64", "I64", coded(Code::Int, 64)},
    {"bool", "BOOL", coded(Code::Bool, 8)},
    {"float8_e4m3fn", "F8_E4M3", coded(Code::Float8_E4M3FN, 8)},
    {"float8_e5m2", "F8_E5M2", coded(Code::Float8_E5M2, 8)},
    {"float8_e8m0fnu", "F8_E8M0", coded(Code::Float8_E8M0FNU, 8)},
    {"float4_e2m1fn_x2", "U8", coded(Code::Float4_E2M1FN, 4, 2)},
};

template <class Predicate>
const Dtype* find_dtype(const Predicate& matches) {
  for (const Dtype& dtype : dtypes) {
    if (matches(dtype)) return &dtype;
  }
  return nullptr;
}

struct Library {
  const ExchangeApi* exchange = nullptr;
  bool is_numpy = false;
};

// A failed lookup of an attribute costs as much as a small product, so each type is asked once.
const Library& library_of(nb::handle type) {
  static std::unordered_map<PyObject*, Library> known;
  if (const auto found = known.find(type.ptr()); found != known.end()) return found->second;

  Library library;
  const nb::object table = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(table.ptr(), "dlpack_exchange_api") != 0) {
    library.exchange = static_cast<const ExchangeApi*>(nb::borrow<nb::capsule>(table).data());
    while (library.exchange != nullptr && library.exchange->major_version != 1) {
      library.exchange = library.exchange->older;
    }
  }
  const nb::object ndarray = nb::module_::import_("numpy").attr("ndarray");
  library.is_numpy = PyObject_IsSubclass(type.ptr(), ndarray.ptr()) == 1;
  return known[type.inc_ref().ptr()] = library;  // so that no other type takes its address
}

// Unlike __dlpack__, this runs no Python and touches no stream, which a graph's capture needs.
nb::object export_capsule(const ExchangeApi& exchange, nb::handle object) {
  ExchangeApi::TensorHead* tensor = nullptr;
  if (exchange.managed_tensor_from_py_object_no_sync(object.ptr(), &tensor) != 0) {
    throw nb::python_error();
  }
  // nanobind removes the destructor when it takes the tensor.
  return nb::capsule(tensor, "dltensor_versioned", [](void* untaken) noexcept {
    auto* const head = static_cast<ExchangeApi::TensorHead*>(untaken);
    if (head->deleter != nullptr) head->deleter(head);
  });
}

// NumPy cannot export the types that ml_dtypes adds to it. Null for one of NumPy's own.
const Dtype* added_dtype(const char* call, const char* name, nb::handle array) {
  static const nb::handle dtype = nb::str("dtype").release();
  static const nb::handle type = nb::str("type").release();
  const nb::object scalar = nb::getattr(nb::getattr(array, dtype), type);
  constexpr std::string_view prefix = "ml_dtypes.";
  const std::string_view full_name = reinterpret_cast<PyTypeObject*>(scalar.ptr())->tp_name;
  if (!full_name.starts_with(prefix)) return nullptr;
  const Dtype* const found =
      find_dtype([&](const Dtype& each) { return each.name == full_name.substr(prefix.size()); });
  if (found == nullptr) reject(call, name, " holds ", full_name, ", which is not supported");
  return found;
}

nb::object as_unsigned(nb::handle array, Index bytes) {
  static const nb::handle view = nb::str("view").release();
  static const auto numpy_type = [](const char* name) {
    return nb::module_::import_("numpy").attr("dtype")(name).release();
  };
  static const nb::handle types[] = {numpy_type("uint8"), numpy_type("uint16")};
  return array.attr(view)(types[bytes - 1]);
}

int gpu_device_type() {
  return backend() == "hip" ? nb::device::rocm::value : nb::device::cuda::value;
}

int gpu_of(const char* call, const char* name, const nb::ndarray<nb::ro>& tensor) {
  namespace device = nb::device;
  const int type = tensor.device_type();
  if (type == device::cpu::value || type == device::cuda_host::value ||
      type == device::rocm_host::value) {
    return no_gpu;
  }
  const bool is_cuda = type == device::cuda::value || type == device::cuda_managed::value;
  if (!is_cuda && type != device::rocm::value) {
    reject(call, name, " is on a device of DLPack's type ", type, ", which is not supported");
  }
  if (const char* const needed = is_cuda ? "cuda" : "hip"; backend() != needed) {
    reject(call, name, " is on a GPU, which needs a Kokkos with ", needed,
           ", but this mxkernels was built for ", backend());
  }
  return tensor.device_id();
}

}  // namespace

const Dtype& dtype_named(const char* call, std::string_view name) {
  const Dtype* const found = find_dtype([&](const Dtype& dtype) { return dtype.name == name; });
  if (found == nullptr) reject(call, "dtype is ", name, ", which is not supported");
  return *found;
}

const Dtype& dtype_for(ScalarType type) {
  return *find_dtype([&](const Dtype& dtype) { return dtype.scalar == type; });
}

Array::Array(const char* call, const char* name, nb::handle object, Access access) {
  const Library& library = library_of(object.type());
  exchange_ = library.exchange;
  dtype_ = library.is_numpy ? added_dtype(call, name, object) : nullptr;
  const nb::object source = exchange_ != nullptr ? export_capsule(*exchange_, object)
                            : dtype_ != nullptr  ? as_unsigned(object, dtype_->bytes())
                                                 : nb::borrow(object);
  if (!import(source, access)) {
    if (nb::hasattr(source, "__dlpack__")) source.attr("__dlpack__")();  // which says why
    nb::raise_type_error("%s: %s must be an array that supports DLPack, but is of type %s", call,
                         name, nb::inst_name(object).c_str());
  }
  if (access == Access::write && !is_writable_) reject(call, name, " is read-only");

  if (dtype_ == nullptr) {
    dtype_ = find_dtype([&](const Dtype& dtype) { return dtype.dlpack == tensor_.dtype(); });
  }
  if (dtype_ == nullptr) {
    reject(call, name, " holds a type that is not supported: DLPack's code ",
           int{tensor_.dtype().code}, ", of ", int{tensor_.dtype().bits}, " bits");
  }
  gpu_ = gpu_of(call, name, tensor_);
  if (tensor_.size() == 0) return;
  if (reinterpret_cast<std::uintptr_t>(data()) % dtype_->bytes() != 0) {
    reject(call, name, " is not aligned to its elements; copy it");
  }
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    if (extent(axis) > 1 && stride(axis) < 0) reject(call, name, " has a negative stride; copy it");
  }
}

bool Array::import(nb::handle object, Access access) {
  if (nb::ndarray<> writable; access != Access::read && nb::try_cast(object, writable, false)) {
    tensor_ = nb::ndarray<nb::ro>(writable);
    is_writable_ = true;
    return true;
  }
  return nb::try_cast(object, tensor_, false) && tensor_.is_valid();
}

Place Array::place() const {
  Place place{.gpu = gpu_, .stream = nullptr, .is_callers_stream = exchange_ != nullptr};
  if (gpu_ != no_gpu && exchange_ != nullptr &&
      exchange_->current_work_stream(gpu_device_type(), gpu_, &place.stream) != 0) {
    throw nb::python_error();
  }
  return place;
}

std::string device_name(int gpu) {
  return gpu == no_gpu ? "cpu" : std::string(backend()) + ":" + std::to_string(gpu);
}

nb::object empty_like(nb::handle like, Index rows, Index cols, nb::handle dtype) {
  static nb::handle empty;  // not initialised here, since an import may release the GIL
  if (!empty) empty = nb::object(nb::module_::import_("mxkernels._arrays").attr("empty")).release();
  return empty(like, rows, cols, dtype);
}

nb::object empty_dlpack(nb::handle like, Index rows, Index cols, std::string_view dtype) {
  constexpr const char* call = "mxkernels";
  const int gpu = Array(call, "the operand", like, Array::Access::read).gpu();
  const Dtype& type = dtype_named(call, dtype);
  Index bytes = 0;
  if (__builtin_mul_overflow(rows, cols, &bytes) ||
      __builtin_mul_overflow(bytes, type.bytes(), &bytes)) {
    throw std::bad_alloc();
  }
  using Memory = std::shared_ptr<void>;
  auto* const memory = new Memory(allocate(gpu, bytes));
  const nb::capsule owner(memory, [](void* held) noexcept { delete static_cast<Memory*>(held); });
  const std::size_t shape[] = {static_cast<std::size_t>(rows), static_cast<std::size_t>(cols)};
  return nb::ndarray<nb::array_api>(memory->get(), 2, shape, owner, nullptr, type.dlpack,
                                    gpu == no_gpu ? nb::device::cpu::value : gpu_device_type(),
                                    larger(gpu, 0))
      .cast();
}

}  // namespace MXKernels::detail::python
