// What a kernel opts in to, and what a problem needs. A kernel is offered only the problems that
// its signature covers, so a new type, format or feature needs no edit to a kernel that lacks it.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "MXKernels/records/problem.hpp"
#include "device.hpp"

namespace MXKernels::detail {

template <class Enum>
class Set {
 public:
  constexpr Set() = default;
  constexpr Set(std::initializer_list<Enum> members) {
    for (const Enum member : members) add(member);
  }

  // With the values that are yet to come, so only for code that is written for any of them.
  static constexpr Set all() {
    Set set;
    set.bits_ = ~0U;
    return set;
  }

  constexpr void add(Enum member) { bits_ |= 1U << static_cast<int>(member); }
  constexpr bool covers(Set other) const { return (other.bits_ & ~bits_) == 0; }

 private:
  std::uint32_t bits_ = 0;
};

enum class Feature : std::uint8_t { beta, groups, hadamard, transposed_b };

// The activations that backends/activation.hpp evaluates.
inline constexpr Set<Activation> shared_activations{
    Activation::none, Activation::relu,    Activation::gelu,   Activation::silu,
    Activation::tanh, Activation::sigmoid, Activation::swiglu, Activation::swiglu_gpt_oss};

// A kernel's `plan` may still decline a combination of these, a layout or an alignment.
struct GemmSignature {
  Set<Architecture> architectures = {};
  Set<OperandKind> a_kinds = {};
  Set<ScalarType> a_types = {};  // for a dense A
  Set<Format> a_formats = {};    // for one that is not weight-only
  Set<Format> b_formats = {};
  Set<ScalarType> c_types = {};  // and those of the bias
  Set<Activation> activations = {};
  Set<Feature> features = {};
  Accumulation accumulation = Accumulation::fp32;  // what a kernel keeps to, or a call allows

  static constexpr GemmSignature anything_on(Set<Architecture> architectures) {
    return {architectures,          Set<OperandKind>::all(), Set<ScalarType>::all(),
            Set<Format>::all(),     Set<Format>::all(),      Set<ScalarType>::all(),
            Set<Activation>::all(), Set<Feature>::all()};
  }

  constexpr bool covers(const GemmSignature& needs) const {
    return architectures.covers(needs.architectures) && a_kinds.covers(needs.a_kinds) &&
           a_types.covers(needs.a_types) && a_formats.covers(needs.a_formats) &&
           b_formats.covers(needs.b_formats) && c_types.covers(needs.c_types) &&
           activations.covers(needs.activations) && features.covers(needs.features) &&
           accumulation <= needs.accumulation;
  }
};

// For a conversion, or another pass over memory. The types and formats are those of all operands.
struct PassSignature {
  Set<Architecture> architectures = {};
  Set<ScalarType> types = {};
  Set<Format> formats = {};
  Set<Activation> activations = {};
  Set<Feature> features = {};

  static constexpr PassSignature anything_on(Set<Architecture> architectures) {
    return {architectures, Set<ScalarType>::all(), Set<Format>::all(), Set<Activation>::all(),
            Set<Feature>::all()};
  }

  constexpr bool covers(const PassSignature& needs) const {
    return architectures.covers(needs.architectures) && types.covers(needs.types) &&
           formats.covers(needs.formats) && activations.covers(needs.activations) &&
           features.covers(needs.features);
  }
};

}  // namespace MXKernels::detail
