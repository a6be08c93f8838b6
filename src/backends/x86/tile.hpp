// The steps of one tile of C, apart from which thread takes it and where its memory lies.
#pragma once

#include <concepts>

#include "bands.hpp"

namespace MXKernels::detail::x86 {

template <class ABlock>
using Multiply = void (*)(const PanelProduct<ABlock>&);

// Writes a patch of A in the order that a Multiply reads: all rows of one block, then the next.
template <std::derived_from<IntegerBlock> ABlock>
void stage_a(const GemmProblem& problem, const Patch& patch, ABlock* to);
void stage_a(const GemmProblem& problem, const Patch& patch, FloatBlock* to);

// Adds a staged patch of A times the panels of B to `accumulators`: all rows of one panel, then the
// next.
template <class ABlock>
void accumulate(Multiply<ABlock> multiply, const ABlock* a, const Patch& patch,
                const PackedInput& b, Interval panels, AccumulatorRow* accumulators);

// The one way in which results reach C.
void store_tile(const GemmProblem& problem, const Band& band, Interval panels,
                const AccumulatorRow* accumulators);

}  // namespace MXKernels::detail::x86
