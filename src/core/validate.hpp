// Each throws std::invalid_argument for a problem that no kernel may be given.
#pragma once

#include "MXKernels/records/experts.hpp"
#include "MXKernels/records/problem.hpp"

namespace MXKernels::detail {

void validate(const char* call, const GemmProblem& problem);
void validate(const char* call, const ExpertLayerProblem& problem);
void validate(const char* call, const QuantizeProblem& problem);
void validate(const char* call, const DequantizeProblem& problem);
void validate(const char* call, const CopyProblem& problem);
void validate(const char* call, const RepackProblem& problem);
void validate(const char* call, const InterleaveProblem& problem);

}  // namespace MXKernels::detail
