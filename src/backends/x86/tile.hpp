// The steps of one tile of C, apart from which thread takes it and where its memory lies.
#pragma once

#include "bands.hpp"

namespace MXKernels::detail::x86 {

template <class ABlock>
using Multiply = void (*)(const PanelProduct<ABlock>&);

// Writes a patch of A in the order that a Multiply reads: all rows of one block, then the next.
void stage_a(const GemmProblem& problem, const Patch& patch, IntegerBlock* to);
void stage_a(const GemmProblem& problem, const Patch& patch, FloatBlock* to);

// Adds a staged patch of A times the panels of B to `accumulators`: all rows of one panel, then the
// next.
template <class ABlock>
void accumulate(Multiply<ABlock> multiply, const ABlock* a, const Patch& patch,
                const PackedInput& b, Interval panels, AccumulatorRow* accumulators);

// The one way in which results reach C. A 1 in the accumulators stands for `unit`.
void store_tile(const GemmProblem& problem, const Band& band, Interval panels,
                const AccumulatorRow* accumulators, float unit);

}  // namespace MXKernels::detail::x86
