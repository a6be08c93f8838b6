// The constants of the cost model: microseconds for one of each thing that a launch demands.
// scripts/amd-fit rewrites them, and docs/amd_costs.md says which were measured.
#pragma once

#include "demand.hpp"

namespace MXKernels::detail::hip {

inline constexpr Demand gfx950_unit_times{
    .products = 3.729,
    .passes = 2.3,
    .matrix_cycles = 0.0004487,
    .vector_cycles = 0.0004167,
    .load_kib = 0.01624,
    .round_trips = 0.625,
    .memory_kib = 0.03627,
    .store_kib = 0.06226,
};

inline constexpr Demand gfx942_unit_times{
    .products = 3.73,
    .passes = 2.3,
    .matrix_cycles = 0.000513,
    .vector_cycles = 0.000476,
    .load_kib = 0.0186,
    .round_trips = 0.625,
    .memory_kib = 0.065,
    .store_kib = 0.112,
};

inline constexpr Demand gfx90a_unit_times{
    .products = 3.73,
    .passes = 2.3,
    .matrix_cycles = 0.000634,
    .vector_cycles = 0.000588,
    .load_kib = 0.0229,
    .round_trips = 0.625,
    .memory_kib = 0.0779,
    .store_kib = 0.134,
};

}  // namespace MXKernels::detail::hip
