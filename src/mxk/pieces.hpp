// Carries out a plan a piece at a time, so that the memory used does not grow with the tensors.
#pragma once

#include <functional>
#include <vector>

#include "encoder.hpp"
#include "io/header.hpp"
#include "plan.hpp"

namespace MXKernels::detail::mxk {

struct Work {
  // Each thread takes under 6 MiB.
  static constexpr int max_threads = 64;

  Encoding encoding;
  int threads = 0;  // 0 is one for each core, up to 16
};

// Writes the whole file, and returns each step's loss, which does not depend on the number of
// threads. Between its pieces the calling thread passes the bytes read since its last call to
// `on_progress`, which may throw to end the work.
std::vector<Loss> write_file(const files::Catalog& input, const Plan& plan,
                             const files::Outline& outline, const Work& work,
                             const files::OutputFile& output,
                             const std::function<void(Index)>& on_progress);

}  // namespace MXKernels::detail::mxk
