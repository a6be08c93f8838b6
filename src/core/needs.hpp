// The least signature that covers a problem. A new member of a record gets its line here.
#pragma once

#include "MXKernels/records/experts.hpp"
#include "backends/signature.hpp"

namespace MXKernels::detail {

constexpr Set<Feature> features_of(const Epilogue& epilogue, const Groups& groups) {
  Set<Feature> features;
  if (epilogue.beta != 0) features.add(Feature::beta);
  if (groups.count > 0) features.add(Feature::groups);
  return features;
}

constexpr Set<Feature> features_of(int hadamard) {
  return hadamard != 0 ? Set{Feature::hadamard} : Set<Feature>{};
}

constexpr Set<ScalarType> types_of(const DenseOutput& c, const Epilogue& epilogue) {
  return {c.type, epilogue.has_bias() ? epilogue.bias.type : c.type};
}

constexpr GemmSignature needs(const GemmProblem& problem, Architecture architecture) {
  const Operand& a = problem.a;
  GemmSignature needed{.architectures = {architecture},
                       .a_kinds = {a.kind},
                       .b_formats = {problem.b.format},
                       .c_types = types_of(problem.c, problem.epilogue),
                       .activations = {problem.epilogue.activation},
                       .features = features_of(problem.epilogue, problem.groups),
                       .accumulation = problem.accumulation};
  if (a.kind != OperandKind::prequantized) needed.a_types = {a.dense.type};
  if (a.kind != OperandKind::weight_only) needed.a_formats = {a.format()};
  if (a.hadamard != 0) needed.features.add(Feature::hadamard);
  if (problem.is_b_transposed) needed.features.add(Feature::transposed_b);
  return needed;
}

constexpr PassSignature needs(const QuantizeProblem& problem, Architecture architecture) {
  return {
      {architecture}, {problem.from.type}, {problem.to.format}, {}, features_of(problem.hadamard)};
}

constexpr PassSignature needs(const DequantizeProblem& problem, Architecture architecture) {
  return {{architecture}, {problem.to.type}, {problem.from.format}};
}

constexpr PassSignature needs(const RepackProblem& problem, Architecture architecture) {
  return {.architectures = {architecture}, .formats = {problem.to.format}};
}

constexpr PassSignature needs(const InterleaveProblem& problem, Architecture architecture) {
  return {.architectures = {architecture}, .formats = {problem.to.format}};
}

constexpr PassSignature needs(const CopyProblem& problem, Architecture architecture) {
  return {
      {architecture}, {problem.from.type, problem.to.type}, {}, {}, features_of(problem.hadamard)};
}

constexpr PassSignature needs(const EpilogueProblem& problem, Architecture architecture) {
  Set<ScalarType> types = types_of(problem.to, problem.epilogue);
  types.add(problem.from.type);
  return {.architectures = {architecture},
          .types = types,
          .activations = {problem.epilogue.activation},
          .features = features_of(problem.epilogue, problem.groups)};
}

constexpr PassSignature needs(const RebaseProblem& /*problem*/, Architecture architecture) {
  return {{architecture}};
}

constexpr PassSignature needs(const ZeroProblem& /*problem*/, Architecture architecture) {
  return {{architecture}};
}

constexpr PassSignature needs(const DispatchProblem& problem, Architecture architecture) {
  return {{architecture}, {problem.from.type}};
}

constexpr PassSignature needs(const CombineProblem& problem, Architecture architecture) {
  return {{architecture}, {problem.from.type, problem.weights.type, problem.to.type}};
}

}  // namespace MXKernels::detail
