// GemmOptions::bias: any rank-1 View, with its type and its memory space as values.
#pragma once

#include <variant>

#include "MXKernels/detail/view_records.hpp"

namespace MXKernels::detail {

class Bias {
 public:
  Bias() = default;

  template <AnyView View>
  Bias(const View& view)
      : record_(vector_record(view)),
        owner_(owner_of(view)),
        space_(View::memory_space::name()),
        is_accessible_(can_be_accessed<typename View::memory_space>) {}

  // Throws unless the instance can read the View, and it has an entry for each of `length` things.
  DenseInput checked_record(const char* call, const char* name, const Instance& instance,
                            Index length, const char* things) const;

 private:
  template <class MemorySpace>
  static bool can_be_accessed(const Instance& instance) {
    return std::visit([]<class Exec>(const Exec&) { return can_access<Exec, MemorySpace>; },
                      instance.space);
  }

  DenseInput record_;
  ViewOwner owner_;  // options may outlive the caller's copy of the View
  const char* space_ = nullptr;
  bool (*is_accessible_)(const Instance&) = nullptr;
};

}  // namespace MXKernels::detail
