// What a launch needs of CUDA's or HIP's runtime, over the four functions that they name apart.
#pragma once

#include <stdexcept>
#include <string>

namespace MXKernels::detail {

template <auto get_device, auto set_device, auto get_last_error, auto get_error_string>
struct GpuRuntime {
  static void check(decltype(get_last_error()) status, const char* action) {
    if (static_cast<int>(status) == 0) return;
    static_cast<void>(get_last_error());  // so that the caller's next check does not see it again
    throw std::runtime_error(std::string("MXKernels: could not ") + action + ": " +
                             get_error_string(status));
  }

  // Makes a GPU the current one while it lives.
  class DeviceScope {
   public:
    explicit DeviceScope(int device) : device_(device) {
      check(get_device(&previous_), "find the current GPU");
      if (previous_ != device_) check(set_device(device_), "select the instance's GPU");
    }
    DeviceScope(const DeviceScope&) = delete;
    DeviceScope& operator=(const DeviceScope&) = delete;
    ~DeviceScope() {
      if (previous_ != device_) static_cast<void>(set_device(previous_));
    }

   private:
    int device_;
    int previous_ = 0;
  };
};

}  // namespace MXKernels::detail
