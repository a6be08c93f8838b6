#pragma once

namespace MXKernels::detail {

// Makes a GPU the current one while it lives. The arguments are a runtime's two functions, and one
// that throws for their status.
template <auto get_device, auto set_device, auto check>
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

}  // namespace MXKernels::detail
