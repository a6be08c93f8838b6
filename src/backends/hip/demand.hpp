// What one launch asks of a GPU. The cost model prices each field.
#pragma once

namespace MXKernels::detail::hip {

struct Demand {
  // A launch is one or the other. A product's fixed time includes its first trip to memory.
  double products = 0;
  double passes = 0;

  // Of the busiest compute unit. Cycles are those of one of its four SIMDs.
  double matrix_cycles = 0;
  double vector_cycles = 0;
  double load_kib = 0;     // as its waves ask for them, from whichever cache
  double round_trips = 0;  // to memory, after the first

  // Of the whole launch, divided among all compute units.
  double memory_kib = 0;  // each byte of the operands once
  double store_kib = 0;
};

}  // namespace MXKernels::detail::hip
