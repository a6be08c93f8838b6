#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>

#include "backends/backend.hpp"

namespace MXKernels::test {

// For tests that launch the x86 kernels directly. They are skipped on a processor without AVX2.
class X86 : public testing::Test {
 protected:
  void SetUp() override;

  // The host's instance, claiming any number of threads. With one, all work stays on the caller's.
  detail::Context context_with(int threads) const;

  static int real_threads();

  // How many times `call` starts the instance's threads.
  static int parallel_regions_in(const std::function<void()>& call);

 private:
  std::shared_ptr<const detail::Instance> instance_;
};

}  // namespace MXKernels::test
